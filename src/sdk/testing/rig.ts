// Runs a plugin's steps in this process, as the engine would.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { loadJob } from '../../config/load.js';
import { DataxError } from '../../errors.js';
import type { Json } from '../../json.js';
import { JobLog } from '../../log/job-log.js';
import { allPlugins } from '../../loader/catalog.js';
import { PluginHost } from '../../loader/plugin-host.js';
import type { Split, WriterTask } from '../plugin/contract.js';
import type { TaskContext } from '../plugin/task-context.js';
import type { Batch } from '../../record/batch.js';
import type { Cell, Schema } from '../../record/column.js';
import { RowPacker, type Row } from '../../record/row-packer.js';
import { createStopper } from '../../stopping.js';
import { runsOf } from '../../engine/task/pace.js';
import { createPlugins, type Plugins } from '../../engine/task/plugins.js';
import { assertThat, textOf } from './check.js';

const FIRST_RUN = { history: () => Promise.resolve([]), restarts: false };

/** A plugin under test: its folder or name, and its `parameter`. It is JSON, so that it can go to another thread. */
export interface Subject {
  kind: 'reader' | 'writer' | 'transformer';
  plugin: string;
  options: object;
}

/** The name of a plugin that is given by its folder or its name, and where to look for it. */
export function locate(plugin: string): { name: string; folders: string[] } {
  if (!existsSync(join(plugin, 'plugin.json'))) return { name: plugin, folders: [] };
  const [{ name }] = allPlugins({ folders: [plugin] });
  return { name, folders: [plugin] };
}

/** One instance of a plugin, made as a job would make it. */
export class Rig {
  readonly dirty: Cell[][] = [];

  private constructor(
    readonly plugins: Plugins,
    private readonly host: PluginHost,
    private readonly stopper: AbortController,
  ) {}

  static async with<T>(subject: Subject, work: (rig: Rig) => Promise<T>): Promise<T> {
    const { kind, plugin, options } = subject;
    const { name, folders } = locate(plugin);
    const content = {
      reader: {
        name: 'streamreader',
        parameter: { sliceRecordCount: 1, column: [{ type: 'long', value: 1 }] },
      },
      writer: { name: 'streamwriter' },
      [kind]: { name, parameter: options },
    };
    const log = new JobLog(() => {});
    const stopper = createStopper();
    const { signal } = stopper;
    const request = {
      location: 'the case',
      text: JSON.stringify({ job: { content } }),
      pluginFolders: folders,
      jobId: 0,
      variables: new Map(),
      trustUrl: false,
    };
    const config = await loadJob(request, log, signal);
    const host = new PluginHost({ thread: 'test', column: config.column, sink: log.sink, signal });
    let result;
    try {
      result = await work(new Rig(await createPlugins(config.contents[0], host), host, stopper));
    } finally {
      await host.destroy();
    }
    const failure = log.warnings.find((warning) => warning.startsWith('destroy '));
    assertThat(!failure, failure ?? '');
    return result;
  }

  task(id = 0, checkpoint?: TaskContext['checkpoint']): TaskContext {
    return {
      id,
      checkpoint,
      signal: this.stopper.signal,
      trace() {},
      dropped() {},
      dirty: (batch, row, { reason }) => {
        assertThat(
          row >= 0 && row < batch.rowCount && reason,
          'A dirty row must be a row of its batch, and have a reason',
        );
        this.dirty.push(batch.row(row));
      },
    };
  }

  abort(): void {
    this.stopper.abort(new DataxError('INTERRUPTED', 'the check has stopped the job'));
  }

  batchOf(columns: Schema, rows: readonly Row[]): Batch {
    return new RowPacker(this.host.columnSettings).pack(columns, rows, (batch, row, { reason }) => {
      throw new Error(`The case's row ${textOf(batch.row(row))} does not fit its columns: ${reason}.`);
    });
  }
}

/** A reader's splits as they arrive on another thread. The waiting splits of a source stand in for them. */
export async function splitsOf(rig: Rig, channels: number, resumable = false): Promise<Split[]> {
  const { reader } = rig.plugins;
  if (reader.source) {
    await reader.source.waiting(FIRST_RUN);
    const open = await reader.source.take(Infinity, rig.task().signal);
    for (const split of open) await split.release?.();
    return open.map(({ name }) => ({ label: name }));
  }
  const needs = { channels, tablesApart: false, upserts: false, keepOrder: false, resumable };
  await reader.check?.(needs);
  await reader.prepare?.();
  const splits: Split[] = [];
  for await (const split of (await reader.splits?.(channels, needs)) ?? [{}]) splits.push(split);
  return JSON.parse(JSON.stringify(splits)) as Split[];
}

export async function* batchesOf(
  rig: Rig,
  split: Split,
  checkpoint?: { from?: Json; maxRows: number },
): AsyncGenerator<Batch> {
  const { reader } = rig.plugins;
  const task = rig.task(0, checkpoint);
  if (!reader.source) return void (yield* reader.read(split, task));
  await reader.source.waiting(FIRST_RUN);
  const open = await reader.source.take(Infinity, task.signal);
  try {
    for (const one of open) if (one.name === split.label) yield* one.read(task);
  } finally {
    for (const one of open) await one.release?.();
  }
}

/** Takes a writer as far as a job would, and returns the target of each task. */
export async function startWriter(rig: Rig, columns: Schema, tasks = 1): Promise<Json[]> {
  const { writer } = rig.plugins;
  const splits = Array.from({ length: tasks }, () => ({}));
  await writer.check?.([columns]);
  await writer.prepare?.();
  return (await writer.targets?.(tasks, splits)) ?? splits.map(() => null);
}

/** With `recycles`, the batch's memory is overwritten as soon as `write` returns, as the engine may do. */
export async function writeRows(
  rig: Rig,
  task: WriterTask,
  columns: Schema,
  rows: readonly Row[],
  recycles = false,
): Promise<void> {
  if (rows.length === 0) return;
  const batch = rig.batchOf(columns, rows);
  for (const run of runsOf(batch, task.maxRows, task.maxBytes)) await task.write(run);
  if (!recycles) return;
  batch.bytes.fill('?');
  batch.memory.release();
}
