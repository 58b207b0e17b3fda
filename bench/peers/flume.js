import { readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { mavenClasspath } from '../../test/support/servers/maven.js';
import { createScratchSpace } from '../../test/support/servers/scratch-space.js';
import { CSV, linkInto, textFiles } from '../files/csv.js';
import { ORDERS } from '../mysql/shapes.js';

const BATCH_EVENTS = 10_000;
const STALL_MS = 120_000;
const JAVA_ARGS = ['-Xms1g', '-Xmx1g', '-XX:+UseParallelGC'];
const JARS = {
  title: 'Flume',
  advice: 'install a JDK and Maven',
  findOrInstall: () => mavenClasspath('flume', join(import.meta.dirname, 'flume.xml')),
};

export const FLUME = {
  against: 'Flume: `spooldir` → `file` → `file_roll`',
  note:
    `Flume 1.11 has a source, a file channel and a sink for each of the two files, and batches of ${BATCH_EVENTS} ` +
    'lines, which it passes on unparsed. It is run once, and timed until its last byte is written.',
};

/** The settings of one source, channel and sink. */
function flow(stage, file, index, output) {
  const folder = (name) => stage.freshFolder(`flume-${name}-${index}`);
  const parts = {
    sources: {
      type: 'spooldir',
      channels: `flow${index}`,
      spoolDir: linkInto(folder('spool'), [file]),
      batchSize: BATCH_EVENTS,
    },
    channels: {
      type: 'file',
      checkpointDir: folder('checkpoint'),
      dataDirs: folder('data'),
      capacity: Math.max(stage.rows, BATCH_EVENTS),
      transactionCapacity: BATCH_EVENTS,
    },
    sinks: {
      type: 'file_roll',
      channel: `flow${index}`,
      'sink.directory': output,
      'sink.pathManager.prefix': `${index}-`,
      'sink.rollInterval': 0,
      'sink.batchSize': BATCH_EVENTS,
    },
  };
  return Object.entries(parts).flatMap(([kind, settings]) =>
    Object.entries(settings).map(([key, value]) => `agent.${kind}.flow${index}.${key} = ${value}`),
  );
}

export async function spoolWithFlume(stage, output) {
  const classpath = await stage.install(JARS);
  const { halves, bytes } = await stage.use(textFiles, ORDERS, CSV);
  const flows = halves.map((_, index) => `flow${index}`).join(' ');
  const settings = [
    ...['sources', 'channels', 'sinks'].map((kind) => `agent.${kind} = ${flows}`),
    ...halves.flatMap((file, index) => flow(stage, file, index, output)),
  ];
  const space = createScratchSpace('flume');
  try {
    writeFileSync(join(space.folder, 'agent.properties'), settings.join('\n'));
    const main = ['org.apache.flume.node.Application', '--name', 'agent', '--conf-file', 'agent.properties'];
    const started = performance.now();
    const agent = space.start('java', [...JAVA_ARGS, '-cp', classpath, ...main, '--no-reload-conf']);
    await untilWritten(output, bytes, agent);
    return { wall: (performance.now() - started) / 1000 };
  } finally {
    await space.remove();
  }
}

// An agent never ends by itself.
async function untilWritten(folder, bytes, agent) {
  for (let written = 0, grewAt = performance.now(); written < bytes;) {
    const ended = await Promise.race([agent.exited.then(() => true), sleep(50)]);
    const size = readdirSync(folder).reduce((sum, name) => sum + statSync(join(folder, name)).size, 0);
    if (size > written) [written, grewAt] = [size, performance.now()];
    if (ended || performance.now() - grewAt > STALL_MS)
      throw new Error(`Flume stopped after ${written} of ${bytes} bytes:\n${agent.log()}`);
  }
}
