import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { cachedInstall } from './servers/cache.js';
import { HADOOP, hadoopClasspath } from './servers/hadoop-jars.js';
import { orSkip } from './servers/installations.js';
import { runJava } from './servers/maven.js';

const PROGRAM = fileURLToPath(new URL('hadoop/Samples.java', import.meta.url));

const folder = await orSkip(HADOOP, async () => {
  const classpath = await hadoopClasspath();
  const edition = createHash('sha256')
    .update(classpath.replace(/.*\.cache/, ''))
    .update(readFileSync(PROGRAM));
  return cachedInstall(`samples-${edition.digest('hex').slice(0, 8)}`, (target) =>
    runJava(classpath, PROGRAM, target),
  );
});

export const hasSamples = folder !== undefined;

/** A file that Hadoop or Avro has written, by its name in Samples.java. */
export const sample = (name) => readFileSync(join(folder, name));

/** The second value of each row in the numbered files. */
export const noteOf = (id) => `note ${id} é漢😀${'x'.repeat(id % 50)}`;

export const numberedRows = (count) => Array.from({ length: count }, (_, id) => [String(id), noteOf(id)]);
