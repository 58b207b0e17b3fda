// The other side of the jobs that the kit runs. These plugins run in the job's process, and stop it at a known row.

import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { deserialize } from 'node:v8';
import type { Reader, Rows, Split, Writer } from '../plugin/contract.js';
import { textOf } from './check.js';
import { ledgerIn, ROWS_KEY, type Scene } from './trial.js';

// This is longer than a run waits before its first commit.
const COMMIT_MS = 250;
const POLL_MS = 20;

// These come from the environment, since a plugin's options must be the same when the run is resumed.
const { DATAX_KIT_FOLDER: folder = '', DATAX_KIT_FAULT: fault } = process.env;
const paused = join(folder, 'paused');
const { columns, rows } = deserialize(readFileSync(join(folder, 'scene'))) as Scene;

/** Gives the scene's rows one by one, and meets its fault after half of them. */
export function reader(): Reader<Split, Rows> {
  const half = Math.ceil(rows.length / 2);
  return {
    columns,
    async *read(_, task) {
      for (let index = Number(task.checkpoint?.from ?? 0); index < rows.length; index++) {
        // This wait lets the process die with some rows committed, and one that is only written.
        if (fault === 'die' && index === half - 1) await sleep(COMMIT_MS);
        yield { rows: [rows[index]], position: index + 1 };
        if (!fault || index !== half - 1) continue;
        if (fault === 'die') await sleep(POLL_MS).then(die);
        writeFileSync(paused, '');
        while (existsSync(paused)) await sleep(POLL_MS);
      }
    },
  };
}

/** Commits its rows as entries of its ledger, and meets its fault at the last row. A pause freezes the whole process. */
export function writer(): Writer {
  const ledger = ledgerIn(folder);
  let seen = 0;
  return {
    checkpoint: () => ({ ledger: () => ledger }),
    open() {
      const held: string[] = [];
      return {
        write(batch) {
          for (const row of batch.rows()) held.push(textOf(row));
          seen += batch.rowCount;
          if (!fault || seen !== rows.length) return;
          if (fault === 'die') die();
          writeFileSync(paused, '');
          while (existsSync(paused)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, POLL_MS);
        },
        commit: (changes) =>
          ledger.change([...changes, { key: ROWS_KEY + randomUUID(), revision: 0, value: held.splice(0) }]),
      };
    },
  };
}

function die(): void {
  process.kill(process.pid, 'SIGKILL');
}
