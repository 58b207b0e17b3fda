import fc from 'fast-check';
import { expect, test } from 'vitest';
import { describeEachServer } from '../support/mysql.js';
import {
  column,
  copied,
  copy,
  PREPARED,
  printed,
  sequence,
  tables,
  warnings,
  writePaths,
} from '../support/copy.js';
import { startProxy } from '../support/proxy.js';
import { sampledOn } from '../support/sweep.js';

const COM_STMT_EXECUTE = 0x17;
const EVERY_BYTE = `x'${Buffer.from(Array.from({ length: 256 }, (_, byte) => byte)).toString('hex')}'`;
const AWKWARD_TEXT = ["''", "'NULL'", String.raw`'\\N'`, String.raw`'a\tb\nc\r\n\\\0\Z''"  '`, "'ok🚚𠮷'"];

// Each type, the values at its edges, and how to read it back exactly.
const TYPES = [
  ['tinyint(1)', ['0', '1', '5', '-3']],
  ['tinyint unsigned', ['0', '255']],
  ['smallint', ['-32768', '32767']],
  ['mediumint', ['-8388608', '8388607']],
  ['int unsigned', ['4294967295']],
  ['int(6) zerofill', ['0', '12']],
  ['bigint', ['-9223372036854775808', '9223372036854775807', '-1', '4294967296']],
  ['bigint unsigned', ['9007199254740993', '18446744073709551615']],
  ['decimal(38,12)', ['12345678901234567890.123456789012', '-0.000000000001']],
  ['decimal(65,30)', [`${'9'.repeat(35)}.${'9'.repeat(30)}`]],
  ['decimal(8,2) zerofill', ['0.5', '12']],
  ['double', ['1.7976931348623157e308', '5e-324', '0.1e0 + 0.2e0', '-1e21', '1e-7']],
  ['double(8,3)', ['1.1', '-99999.999']],
  ['bit(1)', ['0', '1']],
  ['bit(10)', ["b'1000000001'", "b'0000000010'"]],
  ['bit(64)', ['18446744073709551615', '0', "x'095c0a27'"]],
  ['year', ['0', '1901', '2155']],
  ['date', ["'0001-01-01'", "'1582-10-10'", "'9999-12-31'"]],
  ['datetime', ["'2024-03-10 02:30:00'", "'2024-01-01 00:00:00'"]],
  ['datetime(6)', ["'2023-12-31 23:59:59.999999'", "'1000-01-01 00:00:00'"]],
  ['time', ["'838:59:59'", "'-838:59:59'", "'00:00:00'"]],
  ['time(6)', ["'08:00:00.000007'", "'-00:00:00.5'"]],
  ['timestamp(6) null', ['from_unixtime(1)', 'from_unixtime(2147483647.999999)'], 'unix_timestamp(?)'],
  ['char(5)', ["' a'", "''"]],
  ['varchar(40)', AWKWARD_TEXT],
  ['longtext', [...AWKWARD_TEXT, "repeat('é', 40000)"]],
  ['varchar(9) character set latin1', ["'é€'", "_latin1 x'81'"], 'hex(?)'],
  ['varchar(9) character set gbk', ["'亅上乗'"], 'hex(?)'],
  ['varchar(9) character set utf16', ["'a🚚'"], 'hex(?)'],
  ['binary(3)', ["x'00ff'", "x'e6'"]],
  ['varbinary(300)', [EVERY_BYTE, "x'e6'", "''", "x'5c'"]],
  ['longblob', [EVERY_BYTE, "repeat(x'e627', 40000)"]],
  [String.raw`enum('2','1','it''s','a,b','c\\d','🚚')`, ["'1'", "'2'", "'it''s'", "'a,b'", '5', '6']],
  ["set('a','b','c')", ["''", "'a,c'"]],
  ['json', [String.raw`'{"a": [1, 2.5, "x\\ty\\u00e9"], "big": 18446744073709551615}'`, "'null'"]],
  ['geometry', ["st_geomfromtext('linestring(1.1 2, 3 -4e-9)', 3857)"], 'hex(?)'],
];
const FLOATS = ['float', ['16777216', '1.1', '3.4028234663852886e38', '1.4e-45', '123456792'], '? + 0e0'];
const MARIADB_TYPES = [
  ['uuid', ["'123e4567-e89b-12d3-a456-426614174000'"]],
  ['inet6', ["'2001:db8::1'"]],
];

describeEachServer('values', (server) => {
  test('-0 and equal JSON keys are kept, or dirty unless the writer may round', async () => {
    const db = await server.database();
    await tables(db, 'd text, f text, j text', `('-0', '-0', '{"k":1,"k":2}')`, 'd double, f float, j json');
    const isMariaDb = server.flavor === 'mariadb';
    expect((await copy(db)).stderr).toMatch(isMariaDb ? /"d".* -0 is stored as 0/ : /"j".* equal keys/);
    await copied(db, { write: { round: true } });
    expect(await printed(db, { table: 'dst' })).toEqual([
      isMariaDb ? '0\t0\t{"k":1,"k":2}' : '-0\t-0\t{"k": 2}',
    ]);
  });

  // A FLOAT among the columns makes the reader use the binary protocol.
  const cases = writePaths(server).flatMap(([path, url]) =>
    ['text', 'binary'].map((protocol) => [protocol, path, url]),
  );
  test.each(cases)('every type arrives exactly: %s protocol, %s', async (protocol, path, urlOptions) => {
    const types = [
      ...TYPES,
      ...(protocol === 'binary' ? [FLOATS] : []),
      ...(server.flavor === 'mariadb' ? MARIADB_TYPES : []),
    ];
    const rows = Array.from(
      { length: 7 },
      (_, row) => `(${row}, ${types.map(([, values]) => values[row] ?? 'null')})`,
    );
    const db = await server.database();
    await tables(db, `id int primary key, ${types.map(([type], i) => `c${i} ${type}`)}`, rows.join());

    const result = await copied(db, { write: { urlOptions }, args: ['--loglevel', 'debug'] });

    const select = types.map(([, , read = '?'], i) => read.replace('?', `c${i}`));
    expect(await db.query(`select ${select} from dst order by id`)).toEqual(
      await db.query(`select ${select} from src order by id`),
    );
    expect(result.report).toMatchObject({ recordsWritten: 7, recordsDirty: 0, warnings: [] });
    expect(result.stdout).toMatch(new RegExp(`Writing dst with (multi-row )?${path}`));
    expect(result.stdout).not.toContain('Switching from');
  });

  test.runIf(server.flavor === 'mysql')(
    'the types that prepared statements take arrive exactly',
    async () => {
      const types = [...TYPES, FLOATS].filter(([type]) => !/^(bit|year|geometry|bigint unsigned)/.test(type));
      const rows = Array.from(
        { length: 7 },
        (_, row) => `(${row}, ${types.map(([, values]) => values[row] ?? 'null')})`,
      );
      const db = await server.database();
      await tables(db, `id int, ${types.map(([type], i) => `c${i} ${type}`)}`, rows.join());
      // Short rows, so that one batch holds enough for two statements.
      await db.run(`insert into src select src.* from src, ${sequence(120)} where id = 0`);
      let executions = 0;
      const { port } = await startProxy(server, (chunk, direction) => {
        if (direction === 'toServer' && chunk.length > 8 && chunk.readUInt16BE(3) === COM_STMT_EXECUTE)
          executions++;
        return chunk;
      });
      const urlOptions = `${PREPARED}&useSSL=false&allowPublicKeyRetrieval=true`;
      const result = await copied(db, { write: { port, urlOptions } });
      const select = types.map(([, , read = '?'], i) => `md5(${read.replace('?', `c${i}`)})`);
      expect(await db.query(`select ${select} from dst order by id`)).toEqual(
        await db.query(`select ${select} from src order by id`),
      );
      expect(result.stdout).toContain('Writing dst with prepared');
      expect(executions).toBe(2);
      expect(result.stdout).not.toContain('Switching from');
    },
  );

  const withPrepared = [
    ...writePaths(server),
    ...(server.flavor === 'mysql' ? [['parameters', PREPARED]] : []),
  ];
  test.each(withPrepared)(
    'random text, bytes, numbers and dates arrive exactly by %s',
    async (_, urlOptions) => {
      const special = fc.constantFrom(...'\\\t\n\r\0\'"N');
      const moment = fc
        .date({
          min: new Date('0001-01-01Z'),
          max: new Date('9999-12-31T23:59:59.999Z'),
          noInvalidDate: true,
        })
        .map((date) => date.toISOString().replace('T', ' ').slice(0, -1));
      const row = fc.tuple(
        fc.string({
          unit: fc.oneof(special, fc.string({ unit: 'binary', minLength: 1, maxLength: 1 })),
          maxLength: 30,
        }),
        fc.uint8Array({ maxLength: 30 }).map(Buffer.from),
        fc.float({ noNaN: true, noDefaultInfinity: true }).map(String),
        fc.double({ noNaN: true, noDefaultInfinity: true }).map(String),
        fc.bigInt(-(2n ** 63n) + 1n, 2n ** 63n - 1n).map(String),
        ...[10, 19, 23].map((length) => moment.map((text) => text.slice(0, length))),
        fc.tuple(moment, fc.integer({ min: 100, max: 999 })).map((parts) => parts.join('')),
      );
      const db = await server.database();
      await tables(
        db,
        'id int primary key, t text, b blob, f float, d double, n bigint, t0 date, t1 datetime, t2 datetime(3), t3 datetime(6)',
      );
      await db.query('insert into src values ?', [
        fc.sample(row, { seed: 7, numRuns: 1500 }).map((values, id) => [id, ...values]),
      ]);
      await copied(db, { write: { urlOptions } });
      const all = (table) =>
        db.query(`select hex(t), b, f + 0e0, d, n, t0, t1, t2, t3 from ${table} order by id`);
      expect(await all('dst')).toEqual(await all('src'));
    },
  );

  test.each(writePaths(server))(
    'rows of one empty or NULL cell are all kept by %s',
    async (_, urlOptions) => {
      const db = await server.database();
      await tables(db, 'v varchar(5)', "(''), (null), (''), ('\uFEFF'), ('')");
      await copied(db, { write: { urlOptions } });
      expect(await column(db, 'select hex(v) from dst')).toEqual(['', null, '', 'EFBBBF', '']);
    },
  );

  test.each(writePaths(server))('a value longer than one packet arrives by %s', async (path, urlOptions) => {
    sampledOn(server, path === 'INSERT' ? 'mysql' : 'mariadb');
    const db = await server.database();
    await tables(db, 'id int, b longblob', "(1, repeat(x'00ff275c', 4500000)), (2, 'x'), (3, 'y')");
    await copied(db, { write: { urlOptions } });
    const digests = (table) => db.query(`select id, md5(b) from ${table} order by id`);
    expect(await digests('dst')).toEqual(await digests('src'));
  });

  test('values print in full, with no exponent on decimals', async () => {
    const db = await server.database();
    await tables(
      db,
      'a tinyint(1), b decimal(38,12), c bit(10), d bit(1), e datetime(6), f datetime(3), g float, h year, i int(4) zerofill, j blob, k date',
      "(-3, -0.000000000001, 513, 1, '2023-12-31 23:59:59.999999', '2020-01-01', 1.1, null, 7, x'ff', '2020-01-02')",
    );
    expect(await printed(db, { table: 'src' })).toEqual([
      '-3\t-0.000000000001\t513\ttrue\t2023-12-31 23:59:59.999999\t2020-01-01 00:00:00\t1.1\tnull\t7\t0xff\t2020-01-02',
    ]);
  });

  test('FLOAT is exact through querySql, a procedure, and into DOUBLE', async () => {
    const db = await server.database();
    await tables(db, 'f float', '(16777216), (1.1)', 'f double');
    await db.run('create procedure floats() select f from src');
    await copied(db, { read: { querySql: ['select f from src', 'call floats();'] } });
    expect(await column(db, 'select f from dst')).toEqual([
      '16777216',
      '1.100000023841858',
      '16777216',
      '1.100000023841858',
    ]);
  });

  test('BIT expressions keep their number', async () => {
    const db = await server.database();
    await tables(db, 'b bit(10), o bit(1)', '(513, 0)');
    const [line] = await printed(db, { querySql: 'select max(b), max(o), (select b from src) from src' });
    expect(line).toBe('513\tfalse\t513');
  });

  test('an emoji survives characterEncoding=utf8, and is dirty for utf8mb3', async () => {
    const db = await server.database();
    await tables(db, 'v varchar(9)', "('ok🚚𠮷'), ('plain')");
    await db.run('create table narrow (v varchar(9) character set utf8mb3)');
    const urlOptions = 'useUnicode=true&characterEncoding=utf8';
    await copied(db, { read: { urlOptions }, write: { urlOptions } });
    const { report } = await copied(db, {
      write: { urlOptions, table: 'narrow' },
      setting: { errorLimit: { record: 1 } },
    });
    expect(await column(db, 'select v from dst')).toEqual(['ok🚚𠮷', 'plain']);
    expect(await column(db, 'select v from narrow')).toEqual(['plain']);
    expect(report.dirtySamples).toMatchObject([{ column: 'v', record: ['ok🚚𠮷'] }]);
  });

  test('mandatoryEncoding decodes text stored under the wrong character set, and keeps NULL', async () => {
    const db = await server.database();
    await tables(
      db,
      'v varchar(9) character set latin1',
      "(_latin1 x'babcd6dd'), (null), (_latin1 x'ba')",
      'v varchar(9)',
    );
    const { report } = await copied(db, {
      read: { mandatoryEncoding: 'GBK' },
      setting: { errorLimit: { record: 1 } },
    });
    expect(await column(db, 'select v from dst')).toEqual(['杭州', null]);
    expect(report).toMatchObject({ recordsRead: 3, recordsDirty: 1, dirtySamples: [{ side: 'reader' }] });
  });

  test('a character that the server cannot convert to Unicode is dirty, and a real "?" is not', async () => {
    const db = await server.database();
    await tables(
      db,
      'id int, v varchar(9) charset gbk',
      `(1, 'why?'), (2, '杭州'), (3, null), (4, x'3FAAA1')`,
    );
    // A later split goes by what the first found out.
    const setting = { errorLimit: { record: 1 }, speed: { channel: 2 } };
    const { report } = await copied(db, { read: { splitPk: 'id' }, setting });
    expect(await column(db, 'select v from dst order by id')).toEqual(['why?', '杭州', null]);
    expect(report.dirtySamples).toMatchObject([
      { column: 'v', reason: expect.stringContaining('no Unicode') },
    ]);

    for (const querySql of [
      'select id, concat(v, v) from src',
      'select * from src union select * from src',
    ]) {
      await copied(db, { read: { querySql: querySql.replaceAll('src', 'src where id < 4') } });
      expect((await copy(db, { read: { querySql } })).stderr).toMatch(/no Unicode|Cannot convert/);
    }
  });

  test('nanoseconds into a microsecond column are dropped only if the writer may round', async () => {
    const db = await server.database();
    await tables(db, 'v text', `('2024-01-02 03:04:05.1234561')`, 'v datetime(6)');
    expect((await copy(db)).stderr).toContain('6 decimals');
    await copied(db, { write: { round: true } });
    expect(await column(db, 'select v from dst')).toEqual(['2024-01-02 03:04:05.123456']);
  });

  test('a long number in JSON arrives whole, or its row is dirty', async () => {
    const db = await server.database();
    await tables(db, 'j json', `(json_object('d', cast('12345678901234567890.123' as decimal(30,3))))`);
    const { report } = await copied(db, { setting: { errorLimit: { record: 1 } } });
    const kept = server.flavor === 'mariadb' ? await column(db, 'select j from src') : [];
    expect([await column(db, 'select j from dst'), report.recordsDirty]).toEqual([kept, 1 - kept.length]);
  });

  test('session cannot garble text or escapes', async () => {
    const db = await server.database();
    await tables(db, 'v varchar(9)', String.raw`('杭\\州'''), ('')`);
    const session = ['set names gbk', "set sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES'"];
    for (const [, urlOptions] of writePaths(server))
      await copied(db, { read: { session }, write: { session, urlOptions } });
    expect(await column(db, 'select v from dst')).toEqual(writePaths(server).flatMap(() => ["杭\\州'", '']));
  });

  test('an id of 0 stays 0, and ids that the server gives have no gaps', async () => {
    const db = await server.database();
    await tables(
      db,
      'id int, v int',
      '(0, 1), (7, 2), (8, 3), (9, 4), (10, 5)',
      'id int auto_increment primary key, v int',
    );
    await copied(db);
    await copied(db, { read: { column: ['v'] }, write: { column: ['v'], batchSize: 2 } });
    const nulls = 'select null, v from src, (select 1 union select 2) twice limit 9';
    await copied(db, { read: { querySql: nulls }, write: { batchSize: 4 } });
    const ids = await column(db, 'select id from dst order by id');
    expect(ids.map(Number)).toEqual([0, ...Array.from({ length: 18 }, (_, index) => 7 + index)]);
  });

  test('generated and invisible columns work under *', async () => {
    const db = await server.database();
    await tables(
      db,
      'a int, b int as (a * 2) stored, c int, h int invisible default 4, e datetime default now()',
    );
    await db.run('insert into src (a, c) values (1, 5), (2, 6)');
    await copied(db);
    expect(await db.query('select *, h from dst')).toEqual(await db.query('select *, h from src'));
  });

  test.each([
    ['decimal(6,3)', '1.005', 'decimal(5,2)', '1.01', 'rounded to 2 decimals'],
    ['double', '-2.5e-1', 'decimal(5,1)', '-0.3', 'rounded to 1 decimals'],
    ['datetime(6)', "'2020-01-01 10:00:00.25'", 'datetime', '2020-01-01 10:00:00', 'to 0 decimals'],
    ['bigint', '9007199254740993', 'double', '9.007199254740992e15', 'nearest floating-point'],
    ['double', '0.123456789', 'float', '0.123457', 'nearest floating-point'],
    ['varchar(5)', "'a '", 'char(5)', 'a', 'trailing spaces'],
  ])(
    '%s %s into the coarser %s is dirty unless the writer may round',
    async (from, value, to, stored, reason) => {
      const db = await server.database();
      await tables(db, `id int, v ${from}`, `(1, ${value}), (2, ${value}), (3, ${value})`, `id int, v ${to}`);
      expect((await copy(db)).stderr).toContain(reason);
      const { report } = await copied(db, { write: { round: true } });
      expect(await column(db, 'select distinct v from dst')).toEqual([stored]);
      expect(report.recordsWritten).toBe(3);
    },
  );

  test('values that fit a coarser or different type convert without a warning', async () => {
    const db = await server.database();
    await tables(
      db,
      'a decimal(6,3), b datetime(6), c varchar(9), d varchar(30), e bit(1), f datetime, g varchar(5), h varbinary(9), i int',
      "(1.5, '2020-01-01 10:00:00', ' 1e2 ', '2024/1/5', 1, '2020-02-03', '', '杭州', 5)",
      'a decimal(5,1), b datetime, c int, d date, e tinyint, f date, g int, h varchar(9), i bit(3)',
    );
    expect(warnings(await copied(db))).toBe('');
    expect(await db.query('select a, b, c, d, e, f, g, h, i + 0 from dst')).toEqual([
      ['1.5', '2020-01-01 10:00:00', '100', '2024-01-05', '1', '2020-02-03', null, '杭州', '5'],
    ]);
  });

  test('types that never convert are refused before preSql', async () => {
    const db = await server.database();
    await tables(db, 'v blob', "('x')", 'v date');
    const { code, stderr } = await copy(db, { write: { preSql: ['drop table src'] } });
    expect([code, stderr]).toEqual([
      1,
      expect.stringContaining('"v" (bytes) cannot be converted to "v" (date)'),
    ]);
    expect(await db.query('select count(*) from src')).toEqual([['1']]);
  });
});
