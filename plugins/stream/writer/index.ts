import { randomUUID } from 'node:crypto';
import { closeSync, fdatasyncSync, mkdirSync, openSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  appendLines,
  DataxError,
  defineWriter,
  endLastLine,
  writeToStream,
  type TaskContext,
  type WriterTask,
} from 'datax-ts/plugin';
import { LineFormatter } from './lines.js';

interface Options {
  print: boolean;
  fieldDelimiter: string;
  path?: string;
  fileName?: string;
  recordNumBeforeSleep: number;
  sleepTime: number;
}

export default defineWriter<Options>(async ({ options, columnSettings, log, storage }) => {
  const { path, fileName, recordNumBeforeSleep, sleepTime } = options;
  const formatter = new LineFormatter(options.fieldDelimiter, columnSettings);
  if (path === undefined || fileName === undefined) {
    if (path ?? fileName) log.warn('No file is written unless both path and fileName are set.');
    return {
      place: () => ({ servers: [], names: [] }),
      delivery: () => 'idempotent',
      checkpoint: () => ({ repeatsAreHarmless: true }),
      open: (task) => ({
        write: (batch) =>
          options.print
            ? writeToStream(process.stdout, 'stdout', formatter.format(batch, task), task.signal)
            : undefined,
      }),
    };
  }
  // A job that only prints would start a tenth slower with the file kit.
  const { HIDDEN_PREFIX, storageId } = await import('datax-ts/files');
  if (basename(fileName) !== fileName)
    throw new DataxError('CONFIG', `fileName "${fileName}" must not contain a folder`);
  const target = join(path, fileName);
  let hasSource = false;
  let hasCheckpoints = false;

  function openFile(task: TaskContext): WriterTask {
    // Each batch is one append, so the lines of different tasks never mix.
    const file = openSync(target, 'a+');
    endLastLine(file);
    let untilPause = recordNumBeforeSleep;
    return {
      async write(batch) {
        const pauses = untilPause > 0 && untilPause <= batch.rowCount;
        const head = pauses ? untilPause : batch.rowCount;
        untilPause -= batch.rowCount;
        appendLines(file, formatter.format(batch.slice(0, head), task));
        if (!pauses) return;
        await sleep(sleepTime * 1000, undefined, { signal: task.signal });
        appendLines(file, formatter.format(batch.slice(head, batch.rowCount), task));
      },
      flush: () => (hasCheckpoints ? fdatasyncSync(file) : undefined),
      close: () => closeSync(file),
      abort: () => closeSync(file),
    };
  }

  return {
    place: () => ({ servers: [], names: [resolve(target)] }),
    checkpoint({ run }) {
      hasSource = !run;
      hasCheckpoints = true;
      return { repeatsAreHarmless: true };
    },
    clearsTarget: () => 'fileName',
    changes: () => [
      {
        server: storageId(storage),
        name: fileName,
        ids: async () => [await storage.realPath(target)],
        removedBy: 'fileName',
      },
    ],
    async prepare() {
      mkdirSync(path, { recursive: true });
      // A spool's earlier rows cannot be read again.
      if (hasSource) return;
      const empty = join(path, HIDDEN_PREFIX + randomUUID());
      await (await storage.create(empty, target)).close();
      await storage.rename(empty, target);
    },
    open: openFile,
  };
});
