// Keeps the secrets in a reader's options out of the splits, positions and state that the engine stores.

import { DataxError } from '../errors.js';
import { mapTexts, type JsonObject } from '../json.js';
import type { Reader, Split } from '../sdk/plugin/contract.js';

// A shorter secret would be met inside other text, which a new password would then change.
const SHORTEST = 6;
const STAND_IN = /\uFDD0[^\uFDD1]*\uFDD1/g;

export type StandIn = [standIn: string, secret: string];

/** Each secret in these options, by what is stored for it. That names its option, so the secret may change. */
export function standInsOf(options: JsonObject, secrets: string[]): StandIn[] {
  const found = Object.entries(options).flatMap(([key, value]) => {
    const text = JSON.stringify(value ?? null);
    const own = secrets.filter(
      (secret) => secret.length >= SHORTEST && text.includes(JSON.stringify(secret).slice(1, -1)),
    );
    return own.flatMap((secret, index): StandIn[] => [
      [`\uFDD0${key} ${index}\uFDD1`, secret],
      [`\uFDD0${key} ${index} url\uFDD1`, encodeURIComponent(Buffer.from(secret).toString())],
    ]);
  });
  return found.sort(([, a], [, b]) => b.length - a.length);
}

/** Has the engine get stand-ins from a reader that gives batches, and the reader get its secrets back. */
export function concealSecrets(reader: Reader, standIns: StandIn[]): void {
  const secrets = new Map(standIns);
  const secretOf = (standIn: string): string => {
    const secret = secrets.get(standIn);
    if (secret !== undefined) return secret;
    const option = standIn.slice(1).split(' ')[0];
    throw new DataxError('STATE', `the stored progress needs a secret that "${option}" no longer holds`);
  };
  const conceal = <T>(value: T): T => value && mapTexts(value, (text) => withStandIns(text, standIns));
  const reveal = <T>(value: T): T => value && mapTexts(value, (text) => text.replace(STAND_IN, secretOf));

  const read = reader.read.bind(reader);
  const splits = reader.splits?.bind(reader);
  const saveSplit = reader.saveSplit?.bind(reader);
  const resumeSplit = reader.resumeSplit?.bind(reader);
  const remember = reader.remember?.bind(reader);
  reader.saveSplit = (split) => conceal(saveSplit?.(split) ?? split);
  reader.resumeSplit = (saved, progress) =>
    resumeSplit?.(reveal(saved), reveal(progress)) ?? reveal<Split>(saved);
  if (splits) reader.splits = (channels, needs) => splits(channels, { ...needs, state: reveal(needs.state) });
  if (remember)
    reader.remember = async (positions, run) => conceal(await remember(reveal(positions), reveal(run)));
  reader.read = async function* (split, task) {
    const stored = task.checkpoint;
    const checkpoint = stored && {
      maxRows: stored.maxRows,
      get from() {
        return reveal(stored.from);
      },
    };
    for await (const batch of read(split, { ...task, checkpoint }))
      yield batch.position === undefined ? batch : batch.withPosition(conceal(batch.position));
  };
}

function withStandIns(text: string, standIns: StandIn[]): string {
  if (standIns.length === 0) return text;
  const [[standIn, secret], ...shorter] = standIns;
  return text
    .split(secret)
    .map((part) => withStandIns(part, shorter))
    .join(standIn);
}
