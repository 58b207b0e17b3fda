import type { ValidPlugins } from '../../config/resolve.js';
import { DataxError, during } from '../../errors.js';
import type { JobLog } from '../../log/job-log.js';
import type { PluginSpec } from '../../loader/catalog.js';
import type { Reader, Writer } from '../../sdk/plugin/contract.js';
import { PluginHost } from '../../loader/plugin-host.js';
import { createStopper } from '../../stopping.js';

/** Checks each plugin without the others, for a job that has failed its check as a whole. Returns the errors. */
export async function checkApart(
  { plugins, column }: ValidPlugins,
  log: JobLog,
  isOffline: boolean,
): Promise<unknown[]> {
  const host = new PluginHost({ thread: 'check', column, sink: log.sink, signal: createStopper().signal });
  const errors: unknown[] = [];
  let writer: Writer | undefined;
  const check = async (spec: PluginSpec): Promise<void> => {
    const plugin = await host.get(spec);
    if (spec.kind === 'writer') writer = plugin as Writer;
    if (isOffline || spec.kind === 'transformer') return;
    await during(`${spec.name}, check`, () =>
      spec.kind === 'writer' ? writer?.check?.([]) : checkReader(plugin as Reader, writer),
    );
  };
  // A reader's check needs to know the writer.
  const rank = ({ kind }: PluginSpec): number => Number(kind !== 'writer');
  for (const spec of plugins.toSorted((a, b) => rank(a) - rank(b)))
    await check(spec).catch((error: unknown) => {
      if (!(error instanceof DataxError && error.tables.length > 0 && writer?.reshapes?.(error.tables)))
        errors.push(error);
    });
  await host.destroy();
  return errors;
}

async function checkReader(reader: Reader, writer: Writer | undefined): Promise<void> {
  try {
    await reader.check?.({ channels: 1, tablesApart: writer?.routesTables ?? false });
  } catch (error) {
    // The writer that could not be created may be one that lets the tables differ.
    if (writer || !(error instanceof DataxError && error.code === 'SCHEMA')) throw error;
    await reader.check?.({ channels: 1, tablesApart: true });
  }
}
