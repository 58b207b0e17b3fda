import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { loadJob } from '../../config/load.js';
import { DataxError } from '../../errors.js';
import { JobLog } from '../../log/job-log.js';
import { allPlugins } from '../../loader/catalog.js';
import { PluginHost } from '../../loader/plugin-host.js';
import type { TaskContext } from '../plugin/task-context.js';
import type { Batch } from '../../record/batch.js';
import type { Cell, Schema } from '../../record/column.js';
import { RowPacker, type Row } from '../../record/row-packer.js';
import { createStopper } from '../../stopping.js';
import { createPlugins, type Plugins } from '../../engine/task/plugins.js';
import { assertThat } from './check.js';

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
    const entry = { name, parameter: options };
    const content = {
      reader: {
        name: 'streamreader',
        parameter: { sliceRecordCount: 1, column: [{ type: 'long', value: 1 }] },
      },
      writer: { name: 'streamwriter' },
      [kind]: entry,
    };
    const log = new JobLog(() => {});
    const stopper = createStopper();
    const request = {
      location: 'the case',
      text: JSON.stringify({ job: { content } }),
      pluginFolders: folders,
    };
    const config = await loadJob(
      { ...request, jobId: 0, variables: new Map(), trustUrl: false },
      log,
      stopper.signal,
    );
    const host = new PluginHost({
      thread: 'test',
      column: config.column,
      sink: log.sink,
      signal: stopper.signal,
    });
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
    return new RowPacker(this.host.columnSettings).pack(columns, rows, (batch, row, { reason }) =>
      assertThat(
        false,
        `The case's row ${JSON.stringify(batch.row(row))} does not fit its columns: ${reason}`,
      ),
    );
  }
}
