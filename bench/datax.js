import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { measure } from './measure.js';
import { launcher } from './other-build.js';

const MEMORY_PROBE = join(import.meta.dirname, 'memory-probe.cjs');
const LIBRARY_PROGRAM = join(import.meta.dirname, 'library-program.js');

export const CHANNELS = 2;
export const SETTING = { speed: { channel: CHANNELS }, errorLimit: { record: 0 } };

/** Runs a job, by the command or through `runJob`, and gives `{ wall, cpu, memory, report }`. */
export async function measureDatax(job, { command = [], isLibrary = false, pluginDirs = [] } = {}) {
  const folder = await mkdtemp(join(tmpdir(), 'datax-bench-'));
  const [jobFile, reportFile] = ['job.json', 'report.json'].map((name) => join(folder, name));
  try {
    await writeFile(jobFile, JSON.stringify(job));
    const words = isLibrary
      ? [
          process.execPath,
          LIBRARY_PROGRAM,
          join(launcher(), '../../dist/index.js'),
          jobFile,
          reportFile,
          ...pluginDirs,
        ]
      : [
          launcher(),
          ...command,
          ...pluginDirs.flatMap((dir) => ['--plugin-dir', dir]),
          '--quiet',
          '--report',
          reportFile,
          '-job',
          jobFile,
        ];
    const probe = memoryProbe(folder);
    const times = await measure([words], probe.env);
    const report = JSON.parse(await readFile(reportFile, 'utf8'));
    return { ...times, report, memory: await probe.megabytes() };
  } finally {
    await rm(folder, { recursive: true });
  }
}

/** The environment of a run that keeps its state in `folder`, and the peak memory of its processes together. */
export function memoryProbe(folder) {
  const file = join(folder, 'memory');
  const env = {
    DATAX_STATE_DIR: join(folder, 'state'),
    NODE_OPTIONS: `${process.env.NODE_OPTIONS ?? ''} --require=${JSON.stringify(MEMORY_PROBE)}`,
    PEAK_MEMORY_FILE: file,
  };
  return { env, megabytes: (atOnce) => totalMegabytes(file, atOnce) };
}

/** Where processes follow each other, only the `atOnce` largest count. */
async function totalMegabytes(file, atOnce) {
  const kibibytesPerProcess = (await readFile(file, 'utf8')).trim().split('\n').map(Number);
  const largest = kibibytesPerProcess.sort((a, b) => b - a).slice(0, atOnce);
  return (largest.reduce((sum, size) => sum + size) * 1024) / 1e6;
}
