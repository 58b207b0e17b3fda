import type { Content } from '../../config/job-config.js';
import type { Reader, Writer } from '../../sdk/plugin/contract.js';
import type { PluginHost } from '../../loader/plugin-host.js';
import { Transformers } from './transformers.js';

/** One thread's plugins. */
export interface Plugins {
  reader: Reader;
  writer: Writer;
  transformers?: Transformers;
}

export async function createPlugins(content: Content, host: PluginHost): Promise<Plugins> {
  return {
    reader: await host.get<Reader>(content.reader),
    writer: await host.get<Writer>(content.writer),
    transformers: await Transformers.create(content.transformers, host),
  };
}
