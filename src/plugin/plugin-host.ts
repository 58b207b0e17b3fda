import { pathToFileURL } from 'node:url';
import { DataxError, during, messageOf } from '../errors.js';
import type { JsonObject } from '../json.js';
import { createLogger, type LogSink } from '../log/logger.js';
import { ColumnSettings, type ColumnOptions } from '../record/column-settings.js';
import type { PluginSpec } from './catalog.js';
import type { Lifecycle, PluginContext } from './contract.js';

export interface HostOptions {
  /** The thread name in the plugins' log lines. */
  thread: string;
  column: ColumnOptions;
  sink: LogSink;
  signal: AbortSignal;
}

/** Creates plugins on one thread, once each, and destroys them. */
export class PluginHost {
  private readonly plugins = new Map<PluginSpec, Lifecycle>();
  private readonly columnSettings: ColumnSettings;

  constructor(private readonly options: HostOptions) {
    const log = createLogger(options.sink, options.thread, 'ColumnCast');
    this.columnSettings = new ColumnSettings(options.column, (message) => log.info(message));
  }

  async get<Plugin extends Lifecycle>(spec: PluginSpec): Promise<Plugin> {
    const plugin = this.plugins.get(spec) ?? (await during(spec.name, () => this.create(spec)));
    this.plugins.set(spec, plugin);
    return plugin as Plugin;
  }

  /** Writers first, as in DataX. By now the job's result is settled, so a failure here is only logged. */
  async destroy(): Promise<void> {
    const { sink, thread } = this.options;
    const writersFirst = [...this.plugins].sort(
      ([a], [b]) => Number(a.kind === 'reader') - Number(b.kind === 'reader'),
    );
    for (const [{ name }, plugin] of writersFirst) {
      try {
        await plugin.destroy?.();
      } catch (error) {
        createLogger(sink, thread, name).warn(`destroy failed: ${messageOf(error)}`);
      }
    }
  }

  private async create({ name, entry, options }: PluginSpec): Promise<Lifecycle> {
    const { default: factory } = (await import(pathToFileURL(entry).href)) as {
      default?: (context: PluginContext<JsonObject>) => Lifecycle | Promise<Lifecycle>;
    };
    if (typeof factory !== 'function') {
      throw new DataxError(
        'PLUGIN',
        `${entry} must export the result of defineReader or defineWriter as its default`,
      );
    }
    const { sink, thread, signal } = this.options;
    return factory({
      options,
      log: createLogger(sink, thread, name),
      signal,
      columnSettings: this.columnSettings,
    });
  }
}
