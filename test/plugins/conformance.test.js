import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import * as kit from 'datax-ts/testing';
import { describe, expect, test } from 'vitest';
import { COLUMNS, describeServerTargets, folderTarget, range, visibleIn } from '../checkpoint/helpers.js';
import { folderWith } from '../files/helpers.js';
import * as ftp from '../ftp/helpers.js';
import { describeHdfs, hdfsReader, hdfsWriter } from '../hdfs/helpers.js';
import { prefixWith, s3Writer, useS3 } from '../storage/s3-support.js';
import { tempDir } from '../support/datax.js';
import { isFtpAvailable } from '../support/servers/ftp.js';
import { isS3Available } from '../support/servers/s3.js';
import { createSqliteDatabase } from '../support/sqlite.js';
import { sampledIf } from '../support/sweep.js';
import { HOME, pluginFiles } from './helpers.js';

const { awkwardRows, readerChecks, readerJobChecks, transformerChecks, writerChecks, writerJobChecks } = kit;
const SCHEMA = [
  { name: 'id', type: 'long' },
  { name: 'note', type: 'string' },
];
const ROWS = range(0, 12).map((id) => [id, `é😀 ${id}`]);
// It has no rows to give: it only says how to port a job.
const checked = new Set(['dx_groovy']);
// test/clickhouse checks these on its own server.
checked.add('clickhousereader').add('clickhousewriter');
// test/oracle and test/sqlserver check these on their mocks.
checked.add('oraclereader').add('sqlserverreader');

// Their own suite checks them, since it has the server.
checked.add('mongodbreader').add('mongodbwriter');
checked.add('elasticsearchwriter');
checked.add('kafkareader').add('kafkawriter');

// test/excel checks these against openpyxl.
checked.add('excelreader').add('excelwriter');

const AWKWARD = awkwardRows(SCHEMA);

function conforms(checksOf, name, setUp, isChosen = true) {
  checked.add(name);
  describe(name, () => {
    for (const check of checksOf(name, setUp))
      test(check.name, () => {
        sampledIf(isChosen);
        return check.run();
      });
  });
}

/** Jobs cost processes, so `npm test` leaves out those that repeat another plugin's code. */
function readerConforms(name, setUp, runsJobs) {
  conforms(readerChecks, name, setUp);
  conforms(readerJobChecks, name, setUp, runsJobs);
}

function writerConforms(name, setUp, runsJobs, delivery) {
  conforms(writerChecks, name, setUp);
  conforms(() => writerJobChecks(name, setUp, delivery), name, setUp, runsJobs);
}

function sqlPluginsConform(kind, newDatabase, runsJobs) {
  readerConforms(
    `${kind}reader`,
    async () => {
      const db = await newDatabase();
      await db.run('create table t (id bigint primary key, note varchar(20))');
      // PostgreSQL's text cannot hold a NUL, and SQLite's test driver would cut it.
      const rows = AWKWARD.filter(([, note]) => kind === 'mysql' || !note?.includes('\0'));
      for (const row of rows)
        await db.query(`insert into t values (${kind === 'postgresql' ? '$1, $2' : '?, ?'})`, row);
      return { options: db.reader({ table: 't', splitPk: 'id' }).parameter, rows };
    },
    runsJobs,
  );
  writerConforms(
    `${kind}writer`,
    async () => {
      const db = await newDatabase();
      // Without a key, a repeated row shows.
      await db.run('create table t (id bigint check (id >= 0), note varchar(20))');
      const hex = kind === 'postgresql' ? "encode(convert_to(note, 'UTF8'), 'hex')" : 'hex(note)';
      const readBack = async () =>
        (await db.query(`select id, case when note is not null then ${hex} end from t`)).map(([id, note]) => [
          id,
          note && Buffer.from(note, 'hex').toString(),
        ]);
      return {
        options: db.writer({ table: 't' }).parameter,
        columns: SCHEMA,
        rows: ROWS,
        dirtyRow: [-1, 'x'],
        readBack,
      };
    },
    runsJobs,
  );
}

describeServerTargets('built-in', (_, server) =>
  sqlPluginsConform(
    server.flavor === 'postgresql' ? 'postgresql' : 'mysql',
    server.database,
    server.flavor !== 'mysql',
  ),
);
sqlPluginsConform('sqlite', createSqliteDatabase);

const NULL = '\\N';
const csvOf = (some) =>
  some.map(([id, note]) => `${id},${note === null ? NULL : `"${note.replaceAll('"', '""')}"`}\n`).join('');
const rowsOfCsv = (texts) =>
  parse(texts.join(''), {
    cast: (value, { quoting }) => (!quoting && value === NULL ? null : value),
  });
const TEXTS = { a: `${csvOf(AWKWARD.slice(0, 7))}x,y\n`, b: csvOf(AWKWARD.slice(7)) };
/** HDFS's plugins call the format `fileType`. */
const asCsv = (options) => ({
  ...options,
  [options.fileType ? 'fileType' : 'fileFormat']: 'csv',
  nullFormat: NULL,
});
const fileCase = (options) => ({ options: { ...asCsv(options), column: COLUMNS }, rows: AWKWARD, dirty: 1 });
readerConforms('txtfilereader', () => fileCase({ path: folderWith(TEXTS) }));
readerConforms('spooldirreader', () => fileCase({ spoolDir: folderWith(TEXTS), minFileAgeSec: 0 }));
readerConforms('streamreader', {
  options: { sliceRecordCount: 7, column: [{ type: 'long', value: 5 }] },
  rows: (channels) => Array(7 * channels).fill([5]),
});

const linesIn = (folder, delimiter) =>
  visibleIn(folder)
    .flatMap((name) => readFileSync(join(folder, name), 'utf8').split('\n').filter(Boolean))
    .map((line) => line.split(delimiter));
const textsInView = (folder) => visibleIn(folder).map((name) => readFileSync(join(folder, name), 'utf8'));

/** The kit's own checks use unquoted text, for its dirty row. Its jobs write CSV, which can hold each awkward value. */
function fileWriterConforms(name, newTarget, runsJobs) {
  const setUp = (inFormat, rowsOf) => async () => {
    const { options, texts } = await newTarget();
    return {
      options: { ...inFormat(options), writeMode: 'append' },
      columns: SCHEMA,
      rows: ROWS,
      dirtyRow: [1, 'a,b'],
      readBack: async () => rowsOf(await texts()),
    };
  };
  conforms(
    writerChecks,
    name,
    setUp(
      (options) => options,
      (texts) => (texts.join('').match(/.+/g) ?? []).map((line) => line.split(',')),
    ),
  );
  conforms(writerJobChecks, name, setUp(asCsv, rowsOfCsv), runsJobs);
}

fileWriterConforms('txtfilewriter', () => {
  const { folder, writer } = folderTarget();
  return { options: writer().parameter, texts: () => textsInView(folder) };
});
writerConforms(
  'streamwriter',
  () => {
    const path = tempDir();
    // As in DataX it escapes nothing, so only a delimiter that no value has tells the rows apart.
    const readBack = () =>
      [
        ...textsInView(path)
          .join('')
          .matchAll(/(\d+)§([^]*?)\n(?=\d+§|$)/g),
      ].map(([, id, note]) => [id, note === 'null' ? null : note]);
    return { options: { path, fileName: 'out', fieldDelimiter: '§' }, columns: SCHEMA, rows: ROWS, readBack };
  },
  true,
  'at-least-once',
);

/** `reader` and `writer` get a folder of the storage, and `textsIn` gives the files that are in view there. */
function remotePluginsConform(kind, { newFolder, reader, writer, textsIn, runsJobs }) {
  readerConforms(`${kind}reader`, async () => fileCase(reader(await newFolder(TEXTS)).parameter), false);
  fileWriterConforms(
    `${kind}writer`,
    async () => {
      const folder = await newFolder();
      return { options: writer(folder).parameter, texts: () => textsIn(folder) };
    },
    runsJobs,
  );
}

describeHdfs('on HDFS', (hdfs) =>
  remotePluginsConform('hdfs', {
    newFolder: hdfs.folderWith,
    reader: (path) => hdfsReader(hdfs, path),
    writer: (path) => hdfsWriter(hdfs, path),
    textsIn: hdfs.contentsOf,
  }),
);

describe.runIf(await isS3Available())('on S3', () => {
  const s3 = useS3();
  remotePluginsConform('s3', {
    newFolder: (objects) => prefixWith(s3, objects),
    reader: (object) => ({ parameter: { ...s3.options, bucket: s3.bucket, object } }),
    writer: (prefix) => s3Writer(s3, `${prefix}/out`),
    textsIn: async (prefix) => Promise.all((await s3.keys(`${prefix}/out__`)).map((key) => s3.get(key))),
  });
});

describe.runIf(await isFtpAvailable()).each(['vsftpd', 'openssh'])('on %s', (flavor) => {
  const server = ftp.useServer(flavor);
  remotePluginsConform('ftp', {
    newFolder: (files) => ftp.folderWith(server, files),
    reader: (path) => ftp.ftpReader(server, { path }),
    writer: (path) => ftp.ftpWriter(server, { path }),
    textsIn: textsInView,
    runsJobs: flavor === 'vsftpd',
  });
});

const [A, B] = [
  [1, 'abcd'],
  [25, 'é'],
];
for (const [name, options, expected, dirty] of [
  ['dx_substr', { columnIndex: 1, paras: [2, 1] }, [[1, 'c']], 1],
  [
    'dx_replace',
    { columnIndex: 1, paras: [1, 2, '*'] },
    [
      [1, 'a*d'],
      [25, 'é*'],
    ],
  ],
  [
    'dx_pad',
    { columnIndex: 0, paras: ['l', 3, '0'] },
    [
      ['001', 'abcd'],
      ['025', 'é'],
    ],
  ],
  ['dx_filter', { columnIndex: 0, paras: ['<', 3] }, [B]],
  [
    'dx_map',
    { columnIndex: 0, paras: ['/', 8] },
    [
      ['0.13', 'abcd'],
      ['3.13', 'é'],
    ],
  ],
  [
    'dx_digest',
    { columnIndex: 0, paras: ['md5', 'toLowerCase'] },
    [
      ['c4ca4238a0b923820dcc509a6f75849b', 'abcd'],
      ['8e296a067a37563370ded05f5a3bf3ec', 'é'],
    ],
  ],
  ['dx_js', { code: 'return record.get("id") > 1 ? null : record;' }, [A]],
])
  conforms(transformerChecks, name, { options, columns: SCHEMA, rows: [A, B], expected, dirty });

test('every built-in plugin is checked above', () => {
  const names = ['reader', 'writer', 'transformer'].flatMap((kind) =>
    readdirSync(join(HOME, 'dist/plugins', kind)),
  );
  // test/doris has these, beside its mock.
  for (const name of names.filter((one) => /^(doris|starrocks)/.test(one))) checked.add(name);
  // test/http has these.
  checked.add('httpreader').add('jsonfilereader');
  // These have no code of their own.
  const standIns = ['rdbmsreader', 'rdbmswriter'];
  expect(names.filter((name) => !checked.has(name) && !standIns.includes(name))).toEqual([]);
});

describe('the kit fails', () => {
  /** The names of the checks that a plugin with this code fails. */
  async function failuresOf(checksOf, type, code, setUp) {
    const files = pluginFiles('p', type, code);
    files['p/index.js'] = `import fs from 'node:fs';\n${files['p/index.js']}`;
    const failures = [];
    for (const { name, run } of checksOf(join(folderWith(files), 'p'), setUp))
      await run().catch(() => failures.push(name));
    return failures;
  }

  const reader = ({
    splits = '[{}]',
    start = 'Number(task.checkpoint?.from ?? 0)',
    before = '',
    dirty = "[{ row: ['x'], reason: 'bad' }]",
  }) => `({ options }) => ({
    splits: (channels) => ${splits},
    *read(_, task) {
      const serve = () => fs.appendFileSync(options.log, '.');
      let isServed = false;
      ${before}
      for (let id = ${start}; id < 6; id++) {
        if (!isServed) serve();
        yield { rows: [[id]], position: id + 1, dirty: id === 5 ? ${dirty} : [] };
      }
    },
  })`;

  test.each([
    [[], {}],
    [['splits cover each row once'], { splits: 'Array(channels).fill({})' }],
    [['it resumes from each position'], { start: 'Number(task.checkpoint?.from ?? 1) - 1' }],
    [['dirty rows are reported, and cost no others'], { dirty: '[]' }],
    [
      ['it waits for a slow writer'],
      { before: 'for (let page = 0; page < 6; page++) serve(); isServed = true;' },
    ],
    [
      ['an abort releases its resources'],
      { before: 'if (task.checkpoint?.maxRows === 1) setInterval(() => {}, 100);' },
    ],
    ...(process.platform === 'linux'
      ? [
          [
            ['an abort releases its resources'],
            { before: 'if (task.checkpoint?.maxRows === 1) fs.openSync(options.log, "a");' },
          ],
        ]
      : []),
  ])('a reader in %j for %j', async (expected, flaw) => {
    const failures = await failuresOf(readerChecks, 'reader', reader(flaw), () => {
      const log = join(folderWith({ log: '' }), 'log');
      return {
        options: { log },
        rows: range(0, 6).map((id) => [id]),
        dirty: 1,
        served: () => readFileSync(log).length,
      };
    });
    expect(failures).toEqual(expected);
  });

  const writer = ({
    extra = '',
    open = '',
    write = 'save(batch)',
    close = '',
    reject = "task.dirty(batch, row, { reason: 'negative' })",
  }) => `({ options }) => ({
    ${extra}
    open(task) {
      const kept = [];
      const save = (batch) => [...batch.rows()].forEach(([id], row) => (id < 0 ? ${reject} : fs.appendFileSync(options.path, id + '\\n')));
      ${open}
      return { write(batch) { ${write} }, close() { ${close} }, commit: async () => true };
    },
  })`;

  test.each([
    [[], {}],
    [['tasks deliver each row once'], { write: 'if (task.id === 0) save(batch)' }],
    [
      ['write returns only when it is done with its batch'],
      { write: 'kept.push(batch)', close: 'kept.forEach(save)' },
    ],
    [['dirty rows are reported, and cost no others'], { reject: 'undefined' }],
    [['a repeated commit repeats no row'], { extra: 'repeatable: () => true,' }],
    [
      ['a repeated commit repeats no row'],
      { extra: 'checkpoint: () => ({ ledger: () => ({ open() {}, get: async () => [] }) }),' },
    ],
    [
      ['an abort releases its resources'],
      { open: 'const timer = setInterval(() => {}, 100);', close: 'clearInterval(timer)' },
    ],
  ])('a writer in %j for %j', async (expected, flaw) => {
    const failures = await failuresOf(writerChecks, 'writer', writer(flaw), () => {
      const folder = folderWith({ out: '' });
      return {
        options: { path: join(folder, 'out') },
        columns: SCHEMA.slice(0, 1),
        rows: [[1], [2], [3]],
        dirtyRow: [-1],
        readBack: () => linesIn(folder, ','),
      };
    });
    expect(failures).toEqual(expected);
  });

  test('the jobs of a reader that ignores its position', async () => {
    const failures = await failuresOf(readerJobChecks, 'reader', reader({ dirty: '[]', start: '0' }), () => ({
      options: { log: join(tempDir(), 'log') },
      rows: range(0, 6).map((id) => [id]),
    }));
    expect(failures).toEqual([
      'a killed job goes on with each row once',
      'a frozen job that is taken over repeats no row',
    ]);
  });

  const [ALTERED, KILLED, TAKEN_OVER, QUIET] = writerJobChecks('any', {}).map(({ name }) => name);
  const lineWriter = ({ extra = '', open = '', text = 'note', write = 'save()' }) => `({ options }) => ({
    ${extra}
    open() {
      const lines = [];
      const save = () => fs.appendFileSync(options.path, lines.splice(0).join(''));
      return {
        ${open}
        write(batch) {
          for (const [id, note] of batch.rows()) lines.push(JSON.stringify([id, ${text}]) + '\\n');
          ${write}
        },
        close: save,
        flush() {},
      };
    },
  })`;

  test.each([
    [[ALTERED], 'at-least-once', { text: 'note?.trim()' }],
    [
      [ALTERED],
      'at-least-once',
      { write: "if (batch.cell(0, 1) === '') lines.shift(); save()", open: 'maxRows: 1,' },
    ],
    [[KILLED, QUIET], 'at-least-once', { write: '' }],
    [[KILLED], 'idempotent', {}],
    [[KILLED, TAKEN_OVER], 'transactional', { extra: 'checkpoint: () => ({ repeatsAreHarmless: true }),' }],
  ])('the jobs of a writer in %j that promises %s, for %j', async (expected, delivery, flaw) => {
    const checksOf = (folder, setUp) => writerJobChecks(folder, setUp, delivery);
    const failures = await failuresOf(checksOf, 'writer', lineWriter(flaw), () => {
      const path = join(folderWith({ out: '' }), 'out');
      const readBack = () => (readFileSync(path, 'utf8').match(/.+/g) ?? []).map((line) => JSON.parse(line));
      return { options: { path }, columns: SCHEMA, rows: ROWS, readBack };
    });
    expect(failures).toEqual(expected);
  });

  const tokenWriter = ({
    arrived = "fs.existsSync(options.path + '/' + token)",
    write = '',
  }) => `({ options }) => ({
    checkpoint: () => ({ hasArrived: async (token) => ${arrived} }),
    open() {
      const lines = [];
      const flush = (token = crypto.randomUUID()) => fs.writeFileSync(options.path + '/' + token, lines.splice(0).join(''));
      return {
        write(batch) {
          for (const row of batch.rows()) lines.push(JSON.stringify(row) + '\\n');
          ${write}
        },
        flush,
        close: () => flush(),
      };
    },
  })`;
  const tokenCase = () => {
    const path = tempDir();
    const readBack = () =>
      readdirSync(path)
        .flatMap((name) => readFileSync(join(path, name), 'utf8').match(/.+/g) ?? [])
        .map((line) => JSON.parse(line));
    return { options: { path }, columns: SCHEMA, rows: ROWS, readBack };
  };

  test.each([{ arrived: 'true' }, { arrived: 'false' }, { write: 'flush()' }])(
    'a writer with tokens for %j',
    async (flaw) => {
      const failures = await failuresOf(writerChecks, 'writer', tokenWriter(flaw), tokenCase);
      expect(failures).toEqual(['a repeated commit repeats no row']);
    },
  );

  test('no writer that keeps to its tokens', async () => {
    const all = (folder, setUp) => [
      ...writerChecks(folder, setUp),
      ...writerJobChecks(folder, setUp, 'token'),
    ];
    expect(await failuresOf(all, 'writer', tokenWriter({}), tokenCase)).toEqual([]);
  });

  test('a transformer that counts its rows', async () => {
    const given = { options: {}, columns: SCHEMA.slice(0, 1), rows: [[7], [8]], expected: [[0], [1]] };
    const failures = await failuresOf(
      transformerChecks,
      'transformer',
      '() => { let count = 0; return { row: () => [count++] }; }',
      given,
    );
    expect(failures).toEqual(['a row does not depend on the others']);
  });
});
