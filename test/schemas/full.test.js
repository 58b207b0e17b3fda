import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { jobFile, machine } from '../nightly/helpers.js';
import { runCommand, runDatax, startDatax, tempDir } from '../support/datax.js';
import { sampledIf, sampleMysqlRepeats, sweepSteps } from '../support/sweep.js';
import { database, fails, FLAVORS, fullJob, has, isMysql, lines, lost, succeeds } from './helpers.js';

const CRASH = join(import.meta.dirname, '../fixtures/crash.js');
const ID = {
  postgresql: 'serial primary key',
  sqlite: 'integer primary key autoincrement',
  mariadb: 'int auto_increment primary key',
  mysql: 'int auto_increment primary key',
};

/** Teams and players refer to each other. */
async function league(flavor) {
  const db = await database(flavor);
  const captain = 'constraint led_by foreign key (captain) references player (id)';
  await db.run(
    `create table team (id ${ID[flavor]}, name varchar(20) not null default 'it''s new', captain int,
       founded timestamp null default current_timestamp ${flavor === 'sqlite' ? `, ${captain}` : ''})`,
    `create table player (id ${ID[flavor]}, team int not null, shirt int default -1, goals int not null default 0,
       twice bigint generated always as (goals * 2) stored, constraint fair check (goals >= 0 and shirt in (-1, 7, 9)),
       constraint plays_for foreign key (team) references team (id) on delete cascade, constraint one_shirt unique (team, shirt))`,
    ...(flavor === 'sqlite' ? [] : [`alter table team add ${captain}`]),
    'create index by_goals on player (goals desc)',
    "insert into team (name) values ('a'), ('b'), ('gone')",
    "delete from team where name = 'gone'",
    'insert into player (team, shirt, goals) values (1, 7, 3), (1, 9, 0), (2, 7, 1)',
    'update team set captain = 2 * id - 1',
  );
  return db;
}

async function expectLeague(db) {
  expect(await lines(db, 'select team, shirt, twice from player order by id')).toEqual([
    '1|7|6',
    '1|9|0',
    '2|7|2',
  ]);
  await db.run('insert into team (captain) values (null)', 'insert into player (team, goals) values (4, 5)');
  expect(
    await lines(
      db,
      'select p.id, name, shirt, twice from player p join team t on t.id = team where t.id > 2 and founded is not null',
    ),
  ).toEqual(["4|it's new|-1|10"]);
  await expect(db.run('update player set goals = -1')).rejects.toThrow(/fair/);
  await expect(db.run('update player set shirt = 7')).rejects.toThrow(/unique|duplicate/i);
  await expect(db.run('update player set team = 9 where id = 2')).rejects.toThrow(/foreign key/i);
  await expect(db.run('update team set captain = 9')).rejects.toThrow(/foreign key/i);
  await db.run('delete from team where id = 4');
  expect(await lines(db, 'select count(*) from player')).toEqual(['3']);
}

const butCollations = (result) => lost(result).filter((item) => !item.startsWith('collation'));

test.each(FLAVORS.flatMap((from) => FLAVORS.map((to) => [from, to])))(
  'a schema goes from %s to %s',
  async (from, to) => {
    const [source, target] = [await league(from), await database(to)];
    const result = await succeeds(fullJob(source, target, { setting: { verify: 'checksum' } }));
    expect(butCollations(result)).toEqual([]);
    await expectLeague(target);
  },
);

describe.each(FLAVORS)('into %s', (flavor) => {
  sampleMysqlRepeats({ flavor });

  test('datax ddl changes nothing, and its statements make the same tables', async () => {
    const [source, target] = [await league('sqlite'), await database(flavor)];
    await source.run('create view scorers as select id from player');
    const content = fullJob(source, target);
    const { code, stdout, output } = await runCommand(['ddl', jobFile(content)]);
    expect(code, output).toBe(0);
    expect(stdout).toContain('-- Not carried: view scorers');
    await expect(target.query('select * from team')).rejects.toThrow();
    const [before, after] = stdout.split('-- After the load').map((part) => part.split(';\n').slice(0, -1));
    await target.run(...before);
    await target.run(
      "insert into team (id, name) values (1, 'a'), (2, 'b')",
      'insert into player (id, team, shirt, goals) values (1, 1, 7, 3), (2, 1, 9, 0), (3, 2, 7, 1)',
      ...after,
    );
    await expectLeague(target);
    const existing = fullJob(source, target, { read: { table: 'player' } });
    expect((await runCommand(['ddl', jobFile(existing)])).stdout).toBe(
      '-- The job creates and alters no table.\n',
    );
  });

  test.each([
    ['resumed', {}, ['--resume'], 2],
    ['run again', { writeMode: 'update' }, [], 1],
  ])('a job that is killed at any step and %s completes its tables', async (_, write, args, first) => {
    sampledIf(flavor === 'sqlite' || flavor === (args.length > 0 ? 'postgresql' : 'mariadb'));
    const source = await league('sqlite');
    const last = await sweepSteps({ every: flavor === 'sqlite' ? 3 : 7, first }, async (step) => {
      const target = await database(flavor);
      const content = fullJob(source, target, { write });
      const env = { DATAX_STATE_DIR: tempDir() };
      const { signal } = await runDatax(content, {
        args,
        env: { ...env, CRASH_AT: step, NODE_OPTIONS: `--import=${CRASH}` },
      });
      if (!signal) return false;
      // A job that was killed after its last step has finished, and must not be run again.
      const again = await runDatax(content, { args, env });
      if (again.code !== 0)
        expect(again.output).toMatch(/^(?![^]*Resuming)[^]*(DIRTY_LIMIT|as a row of the table has)/);
      await expectLeague(target);
      return true;
    });
    expect(last).toBeGreaterThan(0);
  });

  test('a job that is killed amid its statements is completed by the next', async () => {
    const source = await league('sqlite');
    for (const moment of [/Creating the table/, /Adding the (index|unique key)/, /Adding the foreign key/]) {
      const target = await database(flavor);
      const content = fullJob(source, target, { write: { writeMode: 'update' } });
      const options = { env: { DATAX_STATE_DIR: tempDir() }, endsProcess: true };
      const { child, waitFor, finished } = startDatax(content, options);
      await waitFor(moment);
      child.kill('SIGKILL');
      await finished;
      await succeeds(content, options);
      await expectLeague(target);
    }
  });

  test('rows that break a key fail the run until they are mended, and a later run completes the tables', async () => {
    const [source, target] = [await league('sqlite'), await database(flavor)];
    const { run } = machine();
    const content = (setting) => fullJob(source, target, { setting, write: { writeMode: 'update' } });
    expect((await run(content({ minRecords: 99 }))).code).toBe(1);
    await target.run('insert into player (id, team, shirt) values (50, 1, 7)');
    const { report } = await run(content());
    expect(report.error.message).toMatch(
      /all rows are loaded, but the unique key \w*one_shirt of player cannot be added/,
    );
    await target.run('delete from player where id = 50');
    const { code, output } = await run(content());
    expect(code, output).toBe(0);
    await expect(target.run('update player set shirt = 7')).rejects.toThrow(/unique|duplicate/i);
    await expect(target.run('update team set captain = 9')).rejects.toThrow(/foreign key/i);
  });

  test("a table that has taken an unfinished one's name is left alone", async () => {
    const [source, target] = [await league('sqlite'), await database(flavor)];
    const content = (setting) =>
      fullJob(source, target, { setting, read: { table: 'player' }, write: { writeMode: 'update' } });
    await fails(content({ minRecords: 99 }));
    await target.run(
      'drop table player',
      'create table player (id int primary key, team int, shirt int, goals int, twice int)',
    );
    await succeeds(content());
    await target.run('update player set shirt = 7');
    expect(await lines(target, 'select sum(shirt) from player')).toEqual(['21']);
  });

  test('a key that the rows of a where do not meet is listed', async () => {
    const [source, target] = [await league('sqlite'), await database(flavor)];
    const { report } = await succeeds(fullJob(source, target, { read: { where: 'id < 3' } }));
    expect(report.notCarried).toEqual([
      { kind: 'foreign key', table: 'team', name: 'led_by', reason: 'a row has (3), which player lacks' },
    ]);
    await expect(target.run('update player set team = 9')).rejects.toThrow(/foreign key|unique|duplicate/i);
  });

  test('an incremental job keeps its tables, and preSql may drop one each night', async () => {
    const [source, target] = [await league('sqlite'), await database(flavor)];
    const { run } = machine();
    const read = { table: 'player' };
    const follows = fullJob(source, target, { read: { ...read, incremental: { column: 'id' } } });
    const rebuilds = fullJob(source, target, {
      read,
      write: { table: 'again', preSql: ['drop table if exists again'] },
    });
    for (const shirt of [9, -1]) {
      await source.run(`insert into player (team, shirt) values (2, ${shirt})`);
      for (const content of [follows, rebuilds]) {
        const { code, output } = await run(content);
        expect(code, output).toBe(0);
      }
    }
    for (const table of ['player', 'again']) {
      expect(await lines(target, `select count(*) from ${table}`)).toEqual(['5']);
      await expect(target.run(`update ${table} set shirt = 7`)).rejects.toThrow(/unique|duplicate/i);
    }
  });

  test('odd names and texts stay as they are, and names can be lower-cased', async () => {
    const [source, target] = [await database('sqlite'), await database(flavor)];
    const text = 'a\\b\'; -- "c" `d` $$ é\n*/';
    const literal = `'${text.replaceAll("'", "''")}'`;
    await source.run(
      `create table "Odd ""T\`" ("Id" integer primary key, "A ""b\`" text default ${literal} unique, "Select" int check ("Select" > 0))`,
      `create table Child (Id integer primary key, Up int references "Odd ""T\`")`,
    );
    const write = { lowerCaseNames: true, table: isMysql(flavor) ? '@table' : '"@table"' };
    expect(lost(await succeeds(fullJob(source, target, { write })))).toEqual([]);
    const [table, column, select] = isMysql(flavor)
      ? ['`odd "t```', '`a "b```', '`select`']
      : ['"odd ""t`"', '"a ""b`"', '"select"'];
    await target.run(`insert into ${table} (${select}) values (1)`, 'insert into child (up) values (1)');
    expect(await lines(target, `select ${column} from ${table} join child on up = ${table}.id`)).toEqual([
      text,
    ]);
    await expect(target.run(`update ${table} set ${select} = 0`)).rejects.toThrow(/check|constraint/i);
    await expect(target.run('update child set up = 2')).rejects.toThrow(/foreign key/i);
  });

  test('the check finds a missing schema', async () => {
    const [source, target] = [await league('sqlite'), await database(flavor)];
    const content = fullJob(source, target, { write: { table: 'test_nowhere.@table', createTable: true } });
    const { code, stdout } = await runCommand(['check', jobFile(content)]);
    expect(code).toBe(1);
    expect(stdout).toMatch(/(no schema|no database|Unknown database).*test_nowhere/);
  });
});

test('a query has no definition to follow', async () => {
  const [source, target] = [await league('sqlite'), await database('sqlite')];
  const content = fullJob(source, target, {
    read: { table: undefined, querySql: 'select 1 as a' },
    write: { table: 't' },
  });
  expect(await fails(content)).toMatch(/"full" needs a reader that can describe its tables/);
});

test.skipIf(!has('postgresql'))('what PostgreSQL alone has is kept there, and listed elsewhere', async () => {
  const source = await database('postgresql');
  await source.run(
    "create type mood as enum ('ok', 'OK', 'sad')",
    'create function lucky() returns int language sql immutable as $$ select 7 $$',
    'create sequence shared',
    `create table "T" ("Id" bigint generated always as identity (increment by 5) primary key, "Mail" text collate "C",
       m mood default 'sad', tags text[] default '{}', n int default lucky(), u uuid default gen_random_uuid(), span int4range,
       a int default nextval('shared'), b int default nextval('shared'),
       constraint shape check ("Mail" ~ '@'), constraint apart exclude using gist (span with &&))`,
    'create unique index folded on "T" (lower("Mail")) where m <> \'sad\'',
    'create index by_tags on "T" using gin (tags)',
    'create unique index folded_too on "T" (upper("Mail"), n)',
    'alter table "T" add constraint late check (n > 7) not valid',
    'alter table "T" drop constraint late',
    `insert into "T" ("Mail", m, span) values ('a@b', 'OK', '[1,5)')`,
    'alter table "T" add constraint late check (n > 7) not valid',
  );
  const everywhere = ['check T.late', 'default T.a', 'default T.b', 'default T.n', 'function lucky'];
  const options = { write: { lowerCaseNames: true }, setting: { verify: 'checksum' } };
  const same = await database('postgresql');
  expect(lost(await succeeds(fullJob(source, same, options)))).toEqual(
    [...everywhere, 'unique key T.folded'].sort(),
  );
  await same.run("insert into t (mail) values ('c@d')");
  expect(await lines(same, 'select id, m, pg_typeof(m), tags, u is null from t where id > 1')).toEqual([
    '6|sad|mood|{}|0',
  ]);
  await expect(same.run("update t set mail = 'none' where id = 1")).rejects.toThrow(/shape/);
  await expect(same.run("update t set span = '[2,3)'")).rejects.toThrow(/apart/);
  await expect(same.run("update t set mail = 'A@b', n = 7 where id = 6")).rejects.toThrow(/folded_too/);

  for (const flavor of FLAVORS.filter((other) => other !== 'postgresql')) {
    const target = await database(flavor);
    expect(lost(await succeeds(fullJob(source, target, options)))).toEqual(
      expect.arrayContaining([
        ...everywhere,
        'check T.shape',
        'index T.apart',
        'index T.by_tags',
        'type T.tags',
        'default T.u',
      ]),
    );
    await target.run("insert into t (m) values ('ok')");
    expect(await lines(target, 'select m, tags from t order by id')).toEqual(['OK|{}', 'ok|{}']);
  }
});

test.skipIf(!has('postgresql')).each(FLAVORS)(
  "a domain's rules, a deferral and a name's case reach %s, or are listed",
  async (flavor) => {
    const [source, target] = [await database('postgresql'), await database(flavor)];
    await source.run(
      'create domain stars as int not null default 3 check (value > 0)',
      `create table "T" (id int constraint own primary key deferrable, s stars, place int constraint one unique deferrable,
         f real constraint small check (f <= 0.1::real), made date default ('now'::text)::date, seen date default now())`,
      'insert into "T" (id, f) values (1, 0.1)',
    );
    expect(lost(await succeeds(fullJob(source, target)))).toEqual(
      [
        ...['type T.s', 'default T.s', 'check T.s', 'NOT NULL T.s', 'deferral T.own'],
        ...(flavor === 'postgresql' ? ['case of the name T.T'] : ['deferral T.one', 'check T.small']),
      ].sort(),
    );
    await target.run('insert into T (id) values (2)');
    expect(await lines(target, 'select id from T where made = seen order by id')).toEqual(['1', '2']);
  },
);

test.skipIf(!has('postgresql'))("SQLite's number for a text and its key's collation are listed", async () => {
  const [source, target] = [await database('sqlite'), await database('postgresql')];
  await source.run(
    'create table t (k text, a text default 007, b text default 7, primary key (k collate nocase))',
  );
  expect(lost(await succeeds(fullJob(source, target)))).toEqual(['collation t.k', 'default t.a']);
});

test.each(FLAVORS.filter(isMysql))(
  'foreign keys hold in %s whatever its default engine is',
  async (flavor) => {
    const [source, target] = [await database('sqlite'), await database(flavor)];
    await source.run('create table t (id integer primary key, up integer references t)');
    await succeeds(fullJob(source, target, { write: { session: ['set default_storage_engine = MyISAM'] } }));
    await expect(target.run('insert into t values (1, 9)')).rejects.toThrow(/foreign key/);
  },
);

test.each(FLAVORS)("SQLite's texts in double quotes are texts in %s", async (flavor) => {
  const [source, target] = [await database('sqlite'), await database(flavor)];
  // Today's SQLite makes no such definition.
  const old = `CREATE TABLE t (id integer primary key, state text default "new" check ("state" <> "gone"))`;
  await source.run(
    'create table t (id integer primary key, state text)',
    'pragma writable_schema = on',
    `update sqlite_schema set sql = '${old}' where name = 't'`,
  );
  expect(lost(await succeeds(fullJob(source, target)))).toEqual([]);
  await target.run('insert into t (id) values (1)');
  expect(await lines(target, 'select state from t')).toEqual(['new']);
  await expect(target.run("update t set state = 'gone'")).rejects.toThrow(/check|constraint/i);
});

test('a run that is resumed after its last row also completes a table that had no rows', async () => {
  const [source, target] = [await database('sqlite'), await database('sqlite')];
  await source.run(
    'create table a (id integer primary key, code text unique)',
    'create table b (id integer primary key, code text references a (code))',
    'insert into b values (1, null)',
  );
  const { run } = machine();
  const content = (setting) => fullJob(source, target, { setting, read: { incremental: { column: 'id' } } });
  expect((await run(content({ minRecords: 9 }))).code).toBe(1);
  const { code, output, report } = await run(content());
  expect(code, output).toBe(0);
  expect(report.notCarried).toBeUndefined();
  await expect(target.run("insert into a (code) values ('x'), ('x')")).rejects.toThrow(/unique/i);
  await expect(target.run("update b set code = 'y'")).rejects.toThrow(/foreign key/i);
});

test('the rows may pass through a file channel', async () => {
  const [source, target] = [await league('sqlite'), await database('sqlite')];
  const channel = { class: 'file', file: { dataDirs: [tempDir()], minimumRequiredSpace: 0 } };
  await succeeds({ ...fullJob(source, target), core: { transport: { channel } } });
  await expectLeague(target);
});

test.each(FLAVORS)('under replace, new tables in %s are completed, and stay so', async (flavor) => {
  const [source, target] = [await league('sqlite'), await database(flavor)];
  const { run } = machine();
  const content = (setting) => fullJob(source, target, { setting, write: { loadMode: 'replace' } });
  expect((await run(content({ minRecords: 99 }))).code).toBe(1);
  for (let night = 0; night < 2; night++) {
    const { code, output } = await run(content({ verify: 'checksum' }));
    expect(code, output).toBe(0);
  }
  await expectLeague(target);
});

test.each(FLAVORS)('new tables in %s get the column that marks deleted rows', async (flavor) => {
  const [source, target] = [await league('sqlite'), await database(flavor)];
  const write = { writeMode: 'update', deleteMissing: true, markDeleted: 'gone_at' };
  const content = fullJob(source, target, { read: { table: 'player' }, write });
  for (let n = 0; n < 20; n++) await source.run('insert into player (team, shirt) values (1, null)');
  expect(lost(await succeeds(content))).toContain('unique key player.one_shirt');
  await source.run('delete from player where id = 2', 'insert into player (team, shirt) values (1, 9)');
  await succeeds(content);
  expect(await lines(target, 'select id from player where gone_at is not null')).toEqual(['2']);
});

test('the flags of a copy are refused where they cannot apply', async () => {
  const { path } = await league('sqlite');
  const copy = async (to, ...flags) =>
    (await runCommand(['copy', `sqlite:${path}`, to, '--table', 'team', ...flags])).stderr;
  const file = join(tempDir(), 'out.csv');
  expect(await copy(file, '--schema', 'full')).toContain('--schema does not apply to files');
  expect(await copy(file, '--lower-case-names')).toContain('--lower-case-names does not apply to files');
  expect(await copy(`sqlite:${file}`, '--column-type', 'id')).toContain('--column-type takes KEY=TYPE');
});
