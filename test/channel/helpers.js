import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tableTarget, throughProxy } from '../checkpoint/helpers.js';
import { runCommand, runDatax, tempDir } from '../support/datax.js';
import { startProxy } from '../support/proxy.js';

/** A file channel in a new folder. `on(job, settings)` gives a job that uses it. */
export function newChannel() {
  const folder = tempDir();
  const files = (pattern = /./) =>
    (existsSync(folder) ? readdirSync(folder, { recursive: true }) : [])
      .map((name) => join(folder, name))
      .filter((path) => pattern.test(path) && statSync(path, { throwIfNoEntry: false })?.isFile())
      .sort();
  return {
    folder,
    files,
    segments: () => files(/\.log$/),
    on(job, file) {
      const dirs = { dataDirs: [join(folder, 'data')], checkpointDir: join(folder, 'checkpoints') };
      return {
        ...job,
        core: {
          ...job.core,
          transport: { channel: { class: 'file', file: { ...dirs, writerRetrySec: 0, ...file } } },
        },
      };
    },
  };
}

/** A table behind a proxy, which can be taken `down` and brought `up`. */
export async function switchableTarget(server) {
  const [target, proxy] = [await tableTarget(await server.database()), await startProxy(server)];
  const writer = (parameter) => target.writer({ ...throughProxy(server, proxy), ...parameter });
  return { ...target, writer, down: proxy.refuse, up: proxy.accept };
}

/**
 * Runs a job whose target is down, until its backlog has that many rows. A job that gives its target up reads on for
 * only a second, which a busy machine may need several times.
 */
export async function fillBacklog(job, rows, options) {
  for (let runs = 1; ; runs++) {
    const result = await runDatax(job, options);
    if (runs === 20 || !(result.report.backlog?.rows < rows)) return result;
  }
}

export function channelCommand(action, job) {
  const path = join(tempDir(), 'job.json');
  writeFileSync(path, JSON.stringify(job));
  return runCommand(['channel', action, path]);
}

/** Changes one byte of the first place in a file that has this text. */
export function damage(path, text) {
  const bytes = readFileSync(path);
  const at = bytes.indexOf(text);
  if (at < 0) throw new Error(`${path} lacks ${text}`);
  bytes[at] ^= 1;
  writeFileSync(path, bytes);
}

/** Options for a job whose channel's disk fails to `sync`, or becomes `low` or `full` after its first megabyte. */
export function diskFault(fault) {
  return {
    env: {
      NODE_OPTIONS: `--import=${new URL('../fixtures/disk-fault.js', import.meta.url)}`,
      DISK_FAULT: fault,
    },
  };
}
