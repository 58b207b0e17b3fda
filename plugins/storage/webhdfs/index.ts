import { defineStorage } from 'datax-ts/plugin';
import type { HdfsOptions } from '../../common/hdfs/options.js';
import { HdfsStorage } from '../../common/hdfs/driver.js';

export default defineStorage<HdfsOptions>(
  (context) => new HdfsStorage(context.address, context.options, context),
);
