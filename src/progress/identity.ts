import type { Content, JobConfig } from '../config/job-config.js';
import { hashOf } from '../hash.js';
import type { PluginSpec, Side } from '../loader/catalog.js';
import { jobZoneOf } from '../record/time/time-zone.js';
import type { Place } from '../sdk/plugin/checkpoints.js';
import type { Lifecycle, Reader, Writer } from '../sdk/plugin/contract.js';

// Stored progress is found by these hashes, so what goes into them is part of the stored format.

/** A hash for each part of the job file that decides which rows a run writes, by the part's key. */
export type Fingerprint = Record<string, string>;

export interface Identity {
  job: string;
  /** The job's id outside its target, where it must tell the targets' servers apart too. */
  localJob: string;
  /** Runs with the same key follow each other. Those with other variables have another. */
  runKey: string;
  /** The key of a run that asks for no checkpoints. It also tells apart jobs that read other rows of one source. */
  selectionKey: string;
  /** The same for the job with another target. */
  source: string;
  fingerprint: Fingerprint;
  /** Whose folder has the copy of what the reader remembers, and the parts of the job that this holds for. */
  state: { job: string; fingerprint: Fingerprint };
}

// The keys of a fingerprint are stored, and never change. `describePart` has the words for messages.
const READER_PART = 'the reader';
const FORMAT_PART = 'the implied format of its files';
export const TARGET_PART = optionPart('writer', 'target');

export function optionPart(side: string, option: string): string {
  return `the ${side}'s ${option}`;
}

/** The plugin and the option that a fingerprint's key is about, if any. */
export function parsePart(part: string): { side?: Side; option?: string } {
  const [, side, option] = /^the (reader|writer)(?:'s (.*))?$/s.exec(part) ?? [];
  return { side: side as Side | undefined, option };
}

function describePart(part: string): string {
  const { side, option } = parsePart(part);
  if (side) return option === undefined ? `the ${side}` : `the ${side}'s ${option}`;
  return part === FORMAT_PART ? 'the implied format of its files' : part;
}

/** `input` is what the reader's `openInput` gave. */
export function identify(
  config: JobConfig,
  content: Content,
  { reader, writer }: { reader: Reader; writer: Writer },
  input?: string,
): Identity {
  const source = placeOf(reader, content.reader);
  const target = placeOf(writer, content.writer);
  const index = config.contents.indexOf(content);
  const route = [content.reader.name, source.servers, source.names, content.writer.name, target.names];
  const job = hashOf([config.name ?? route, index]);
  const localJob = hashOf([job, content.writer.name, target.servers]);
  const column = Object.entries({ ...config.column, timeZone: jobZoneOf(config.column), asDatax: undefined });
  const parts = new Map<string, unknown>([
    [READER_PART, content.reader.name],
    [optionPart('reader', 'source'), [source.servers, source.names]],
    [TARGET_PART, target.names],
    ['common.column', column.filter(([, value]) => value !== undefined).sort()],
  ]);
  for (const [at, { name, identityOptions }] of content.transformers.entries())
    parts.set(`transformer ${at}`, [name, identityOptions.values]);
  for (const { kind, identityOptions } of [content.reader, content.writer])
    for (const [option, value] of Object.entries(identityOptions.values))
      parts.set(optionPart(kind, option), value);
  if (writer.impliedFormat) parts.set(FORMAT_PART, writer.impliedFormat);
  const fingerprint = Object.fromEntries([...parts].map(([part, value]) => [part, hashOf(value)]));

  const bindsState = (part: string): boolean => {
    const { side, option = 'source' } = parsePart(part);
    return side === 'reader' && (option === 'source' || (reader.stateOptions?.includes(option) ?? true));
  };
  const ofState = Object.fromEntries(Object.entries(fingerprint).filter(([part]) => bindsState(part)));
  // A named job may write to a folder or table of the day.
  if (content.writer.identityOptions.variables.length === 0)
    ofState[TARGET_PART] = hashOf([content.writer.name, target]);
  const specs = [content.reader, content.writer, ...content.transformers];
  // Runs that share a cursor must wait for each other, whatever their variables.
  const variables = reader.remember ? [] : specs.map(({ identityOptions }) => identityOptions.variables);
  const runKey = hashOf([source.servers, ...variables, ...(input === undefined ? [] : [input])]);
  const hasSelection = reader.selection !== undefined && !reader.remember;
  return {
    job,
    localJob,
    source: hashOf([config.name ?? route.slice(0, 3), index]),
    runKey,
    selectionKey: hasSelection ? `${runKey}-${hashOf(reader.selection, 8)}` : runKey,
    fingerprint,
    state: { job: config.name === undefined ? localJob : job, fingerprint: ofState },
  };
}

/** The keys of the parts in which two fingerprints differ. */
export function differences(earlier: Fingerprint, now: Fingerprint): string[] {
  return Object.keys({ ...earlier, ...now }).filter((part) => earlier[part] !== now[part]);
}

/** The same in words, which are empty if no part that `matters` differs. */
export function describeDifferences(
  earlier: Fingerprint,
  now: Fingerprint,
  matters: (part: string) => boolean = () => true,
): string {
  return differences(earlier, now).filter(matters).map(describePart).join(', ');
}

function placeOf(plugin: Lifecycle, { identityOptions }: PluginSpec): Place {
  const names = Object.entries(identityOptions.values).map((entry) => entry.join('='));
  return plugin.place?.() ?? { servers: [], names };
}
