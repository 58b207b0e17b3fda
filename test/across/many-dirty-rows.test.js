import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { copied } from '../support/copy.js';
import { tempDir } from '../support/datax.js';
import { seeded } from '../support/seeded.js';
import { describeEachTarget, insertSql, lines } from './targets.js';

const BATCH = 1300;
const ROWS = 2 * BATCH;
// What may be wrong with a row, beside its `id` being taken.
const MIXES = {
  'one key': { hasMail: false, flaws: [] },
  'two keys': { hasMail: true, flaws: [] },
  'bad values': { hasMail: false, flaws: ['null', 'long'] },
  constraints: { hasMail: true, flaws: ['check', 'parent'] },
  everything: { hasMail: true, flaws: ['null', 'long', 'check', 'parent'] },
};

function randomRows(random, { hasMail, flaws }, repeatsInBatch) {
  const below = (limit) => Math.floor(random() * limit);
  return Array.from({ length: ROWS }, (_, n) => {
    const flaw = flaws[below(flaws.length * 6)];
    const note = flaw === 'null' ? null : flaw === 'long' ? 'too long' : 'ok';
    const id = repeatsInBatch ? below(ROWS) : (n % BATCH) + below(2) * BATCH;
    return [
      n,
      id,
      hasMail ? `m-${below(ROWS * 2)}` : null,
      note,
      flaw === 'check' ? -1 : 1,
      flaw === 'parent' ? 2 : 1,
    ];
  });
}

/** What writing the rows one by one gives. */
function model(rows, writeMode) {
  const [stored, mails, dirty] = [new Map(), new Map(), []];
  let dropped = 0;
  for (const row of rows) {
    const [n, id, mail, note, amount, parent] = row;
    const holder = mail === null ? undefined : mails.get(mail);
    const collides = writeMode.startsWith('insert')
      ? stored.has(id) || holder !== undefined
      : (holder ?? id) !== id;
    if (note !== 'ok' || amount < 0) dirty.push(n);
    else if (collides && writeMode === 'insert ignore') dropped++;
    else if (collides || parent !== 1) dirty.push(n);
    else {
      mails.delete(stored.get(id)?.[2]);
      mails.set(mail, id);
      stored.set(id, row);
    }
  }
  return {
    stored: [...stored.values()].sort((a, b) => a[0] - b[0]).map((row) => row.map(String).join(':')),
    dirty,
    dropped,
  };
}

describeEachTarget('many dirty rows', ({ kind, database }) => {
  const modes = ['insert', 'insert ignore', 'update', ...(kind === 'postgresql' ? [] : ['replace'])];
  const cases = modes.flatMap((mode) => Object.keys(MIXES).map((mix) => [mode, mix]));

  test.each(cases)('%s with %s ends as if each row were written alone', async (writeMode, mix) => {
    const db = await database();
    // PostgreSQL's upsert passes over a row that a later one of its batch replaces.
    const rows = randomRows(seeded(7), MIXES[mix], kind !== 'postgresql' || writeMode !== 'update');
    await db.run(
      'create table parent (id int primary key)',
      'insert into parent values (1)',
      'create table src (n int primary key, id int, mail varchar(9), note varchar(9), amount int, p int)',
      `create table dst (n int, id int primary key, mail varchar(9) ${MIXES[mix].hasMail ? 'unique' : ''},
         note varchar(2) not null ${kind === 'sqlite' ? 'check (length(note) < 3)' : ''}, amount int check (amount > 0), p int,
         foreign key (p) references parent (id))`,
      insertSql('src', rows),
    );
    const dirtyFile = join(tempDir(), 'dirty.jsonl');
    const { report } = await copied(db, {
      write: { writeMode, batchSize: BATCH, ...(kind === 'sqlite' && { urlOptions: 'foreign_keys=on' }) },
      setting: { errorLimit: { record: ROWS }, dirtyFile },
    });
    const { stored, dirty, dropped } = model(rows, writeMode);
    expect(await lines(db, 'select * from dst order by n')).toEqual(stored);
    const logged = report.recordsDirty === 0 ? [] : readFileSync(dirtyFile, 'utf8').trimEnd().split('\n');
    expect(logged.map((line) => Number(JSON.parse(line).values.n))).toEqual(dirty);
    expect(report).toMatchObject({ recordsDropped: dropped, recordsWritten: ROWS - dirty.length - dropped });
  });
});
