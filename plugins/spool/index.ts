import { resolve } from 'node:path';
import { defineFeedReader } from 'datax-ts/plugin';
import { rowFiles, serversOf } from 'datax-ts/files';
import { SpoolFeed } from './feed.js';
import { readOptionsOf, type SpoolOptions } from './options.js';
import { Spool } from './spool.js';

export default defineFeedReader<SpoolOptions>(async (context) => {
  const { options, log, signal } = context;
  const spool = await Spool.open(context.storage, resolve(options.spoolDir), options, log);
  const texts = await rowFiles(context.storage, { ...context, options: readOptionsOf(options) });
  const feed = new SpoolFeed(spool, texts, signal);
  return {
    feed,
    place: () => ({ servers: serversOf(context.storage), names: [spool.realFolder] }),
    destroy: () => feed.close(),
  };
});
