// A split may hold a secret, as when `where` uses `${env:TOKEN}`. It travels as a reference to the worker's own value.

import { readFileSync } from 'node:fs';
import { DataxError } from '../../errors.js';
import { hashOf } from '../../hash.js';
import { mapTexts } from '../../json.js';
import type { PluginSpec } from '../../loader/catalog.js';
import type { GroupPlan } from '../../engine/task/plan.js';
import type { SentGroup } from '../protocol.js';
import type { Admitted } from './admission.js';

// U+FDD0 and U+FDD1 are noncharacters, so no text has them.
const REFERENCE = /\uFDD0(\d+)\uFDD1/g;
// These digits are enough to show a difference, and too few to test guesses at a secret.
const DIGEST_DIGITS = 4;

export function toSent(groups: GroupPlan[], admitted: Admitted): SentGroup[] {
  const { secrets } = admitted.steps.environment.log;
  const { all } = secrets;
  const conceal = (text: string): string =>
    secrets.replace(text, (secret) => `\uFDD0${all.indexOf(secret)}\uFDD1`);
  const job = jobDigest(admitted);
  return groups.map((group) => ({
    ...mapTexts(group, conceal),
    digest: hashOf([job, group], DIGEST_DIGITS),
  }));
}

export function fromSent({ digest, ...sent }: SentGroup, admitted: Admitted, worker: string): GroupPlan {
  const secrets = admitted.steps.environment.log.secrets.all;
  const group = mapTexts(sent, (text) =>
    text.replace(REFERENCE, (_, index: string) => secrets[Number(index)]),
  );
  if (hashOf([jobDigest(admitted), group], DIGEST_DIGITS) === digest) return group;
  throw new DataxError(
    'CONFIG',
    `the worker ${worker} has another version of a plugin than the one that prepared the run, or another value for an \${env:} or \${file:}`,
  );
}

function jobDigest({ steps: { content, identity } }: Admitted): string {
  const codeOf = (spec?: PluginSpec): unknown =>
    spec && [!spec.isBuiltIn && readFileSync(spec.entry, 'utf8'), codeOf(spec.format), codeOf(spec.storage)];
  return hashOf([
    identity.localJob,
    identity.fingerprint,
    [content.reader, content.writer, ...content.transformers].map(codeOf),
  ]);
}
