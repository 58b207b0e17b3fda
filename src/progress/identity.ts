import type { Content, JobConfig } from '../config/job-config.js';
import { hashOf } from '../hash.js';
import type { PluginSpec } from '../loader/catalog.js';
import type { Place } from '../sdk/plugin/checkpoints.js';
import type { Lifecycle, Reader, Writer } from '../sdk/plugin/contract.js';
import { jobZoneOf } from '../record/time/time-zone.js';

// Stored progress is found by these hashes, so what goes into them is part of the stored format.

export interface Identity {
  job: string;
  localJob: string;
  slot: string;
  /** The same for the job with another target. */
  source: string;
  /** A hash for each part of the job file that decides which rows a run writes. */
  fingerprint: Record<string, string>;
  /** Whose folder has what the reader remembers, and the parts of the job that this holds for. */
  memory: { job: string; fingerprint: Record<string, string> };
}

export function identify(
  config: JobConfig,
  content: Content,
  { reader, writer }: { reader: Lifecycle; writer: Lifecycle },
): Identity {
  const [source, target] = [placeOf(reader, content.reader), placeOf(writer, content.writer)];
  const route = [content.reader.name, source.servers, source.names, content.writer.name, target.names];
  const job = hashOf([config.name ?? route, config.contents.indexOf(content)]);
  const parts: [string, unknown][] = [
    ['the reader', content.reader.name],
    ["the reader's source", [source.servers, source.names]],
    ["the writer's target", target.names],
    [
      'common.column',
      Object.entries({ ...config.column, timeZone: jobZoneOf(config.column), asDatax: undefined })
        .filter(([, value]) => value !== undefined)
        .sort(),
    ],
    ...content.transformers.map(({ name, decisive }, index): [string, unknown] => [
      `transformer ${index}`,
      [name, decisive.options],
    ]),
    ...[content.reader, content.writer].flatMap(({ kind, decisive }) =>
      Object.entries(decisive.options).map(([key, value]): [string, unknown] => [
        `the ${kind}'s ${key}`,
        value,
      ]),
    ),
  ];
  const { impliedFormat } = writer as Partial<Writer>;
  if (impliedFormat) parts.push(['the implied format of its files', impliedFormat]);
  const localJob = hashOf([job, content.writer.name, target.servers]);
  const fingerprint = Object.fromEntries(parts.map(([name, value]) => [name, hashOf(value)]));
  const { remember, stateOptions } = reader as Partial<Reader>;
  const variables = [content.reader, content.writer, ...content.transformers].map(
    ({ decisive }) => decisive.variables,
  );
  const bindsState = (part: string): boolean => {
    const [, option] = /^the reader's (.*)/.exec(part) ?? [];
    return option === undefined
      ? part === 'the reader'
      : option === 'source' || (stateOptions?.includes(option) ?? true);
  };
  const remembered = Object.fromEntries(Object.entries(fingerprint).filter(([part]) => bindsState(part)));
  // A named job may write to a folder or table of the day.
  if (content.writer.decisive.variables.length === 0)
    remembered["the writer's target"] = hashOf([content.writer.name, target]);
  return {
    job,
    localJob,
    source: hashOf([config.name ?? route.slice(0, 3), config.contents.indexOf(content)]),
    // Runs that share a cursor must wait for each other, whatever their variables.
    slot: hashOf([source.servers, ...(remember ? [] : variables)]),
    fingerprint,
    memory: { job: config.name === undefined ? localJob : job, fingerprint: remembered },
  };
}

/** The parts in which two fingerprints differ. */
export function differences(earlier: Identity['fingerprint'], now: Identity['fingerprint']): string[] {
  return Object.keys({ ...earlier, ...now }).filter((part) => earlier[part] !== now[part]);
}

function placeOf(plugin: Lifecycle, { decisive }: PluginSpec): Place {
  return (
    plugin.place?.() ?? {
      servers: [],
      names: Object.entries(decisive.options).map((entry) => entry.join('=')),
    }
  );
}
