// One file, so that the server starts once.

import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { writerChecks, writerJobChecks } from 'datax-ts/testing';
import { describe, expect, test } from 'vitest';
import { commandsIn, examples, localized, parsed } from '../examples/manual.js';
import { runCommand, runDatax, startDatax, tempDir } from '../support/datax.js';
import { createSqliteDatabase } from '../support/sqlite.js';
import { sampledIf, sweepSteps } from '../support/sweep.js';
import {
  expectFailure,
  frontOf,
  installation,
  jobOf,
  KEYED,
  load,
  numbered,
  readerOf,
  refusing,
  run,
  TOLERANT,
  useOpenSearch,
} from './helpers.js';

const CRASH = join(import.meta.dirname, '../fixtures/crash.js');
const mapped = (properties, rest) => ({ mappings: { properties, ...rest } });
const sorted = (rows) => rows.map((row) => JSON.stringify(row)).sort();
const notesOf = (rows) => Object.fromEntries(rows.map(({ id, note }) => [id, { note }]));

describe.skipIf(!installation)('elasticsearchwriter', () => {
  const newIndex = useOpenSearch();

  describe('the test kit', () => {
    const setUp = (own) => async () => {
      const es = await newIndex(mapped({ id: { type: 'long' } }));
      return {
        options: es.writer(own).parameter,
        columns: [
          { name: 'id', type: 'long' },
          { name: 'note', type: 'string' },
        ],
        rows: numbered(12).map(Object.values),
        dirtyRow: [2n ** 63n, 'x'],
        readBack: () => es.refresh().then(async () => (await es.sources()).map(Object.values)),
      };
    };
    const name = 'elasticsearchwriter';
    for (const check of writerChecks(name, setUp())) test(check.name, check.run);
    // The ledger lies in the state folder, so these are the checks of a writer with tokens.
    for (const check of writerJobChecks(name, setUp(), 'token')) test(check.name, check.run);
    for (const check of writerJobChecks(name, setUp({ primaryKeyInfo: { column: ['id'] } })))
      test(`with a key, ${check.name}`, () => {
        sampledIf(false);
        return check.run();
      });
  });

  describe('values', () => {
    // A mapping, the values that it keeps, those that only `round` lets in, and those that nothing does.
    const CASES = {
      int: [{ type: 'integer' }, ['-2147483648'], ['1.9'], ['2147483648', 'x']],
      long: [{ type: 'long', ignore_malformed: true }, ['9223372036854775807'], [], ['9223372036854775808']],
      unsigned: [{ type: 'unsigned_long' }, ['18446744073709551615'], [], ['-1']],
      float: [{ type: 'float' }, ['0.1', '16777216'], ['16777217'], ['1e39', 'NaN']],
      double: [{ type: 'double' }, ['0.30000000000000004', '1.50'], ['9007199254740993'], ['Infinity']],
      half: [{ type: 'half_float' }, ['0.1', '2048'], ['2049'], ['70000']],
      scaled: [{ type: 'scaled_float', scaling_factor: 100 }, ['19.99'], ['19.999'], ['1e30']],
      date: [
        { type: 'date' },
        ['2024-02-29T10:00:00.123Z', '2024-02-29'],
        ['2024-02-29T10:00:00.1234Z', '2024-02-29 10:00:00.1234'],
        ['2023-02-29'],
      ],
      nanos: [{ type: 'date_nanos' }, ['2024-02-29T10:00:00.123456789Z'], [], ['1969-01-01 00:00:00']],
      short: [{ type: 'keyword', ignore_above: 3 }, ['漢字é', ''], ['abcd'], []],
      word: [{ type: 'keyword' }, ['a"\\\n\0😀'], [], ['x'.repeat(40_000)]],
      text: [{ type: 'text', fields: { k: { type: 'keyword', ignore_above: 3 } } }, ['long enough'], [], []],
      counted: [{ type: 'keyword', fields: { n: { type: 'integer' } } }, ['007'], ['1.5'], []],
      ip: [{ type: 'ip', ignore_malformed: true }, ['::1'], [], ['host']],
      point: [{ type: 'geo_point' }, ['41.12,-71.34'], [], ['100,200']],
      range: [{ type: 'integer_range' }, [], ['{"gte":1.5}'], ['{']],
      object: [
        { properties: { a: { properties: { n: { type: 'short', ignore_malformed: true } } } } },
        [],
        ['{"a":[{"n":[1,2.5]}]}', '{"a.n":"2.5"}'],
        ['5', '{"a":{"n":true}}'],
      ],
    };
    const entries = Object.entries(CASES);
    const nulls = Object.fromEntries(entries.map(([name]) => [name, null]));
    const [exact, rounded, bad] = [1, 2, 3].map((at) =>
      entries.flatMap(([name, own]) => own[at].map((value) => ({ ...nulls, [name]: value }))),
    );
    const withMappings = () =>
      newIndex(mapped(Object.fromEntries(entries.map(([name, [own]]) => [name, own]))));

    test('each arrives unchanged, or its own row is dirty', async () => {
      const es = await withMappings();
      const dirtyFile = join(tempDir(), 'dirty.jsonl');
      await load([...bad, ...exact, ...rounded, nulls], es.writer(), { ...TOLERANT, dirtyFile });
      expect(sorted(await es.sources())).toEqual(sorted([...exact, nulls]));
      const listed = readFileSync(dirtyFile, 'utf8').trim().split('\n');
      expect(listed.map((line) => JSON.parse(line).values)).toEqual([...bad, ...rounded]);
      expect(listed.filter((line) => line.includes('\\"round\\": true'))).toHaveLength(rounded.length);
    });

    test('round accepts those that are only finer than their field', async () => {
      const es = await withMappings();
      const { report } = await load([...bad, ...rounded], es.writer({ round: true }), TOLERANT);
      expect([report.recordsWritten, report.recordsDirty]).toEqual([rounded.length, bad.length]);
      expect(await es.sources()).toContainEqual({ ...nulls, double: '9007199254740993' });
    });

    test('a template and the mappings that the server guesses count too', async () => {
      const es = await newIndex();
      const dynamic_templates = [{ small: { match: 'small*', mapping: { type: 'byte' } } }];
      const template = mapped({ count: { type: 'integer' } }, { dynamic_templates });
      await es.client.indices.putIndexTemplate({
        name: es.index,
        body: { index_patterns: [es.index], template },
      });
      const good = { count: '1', small: '2', doc: '{"n":1}' };
      const rows = [
        good,
        { ...good, count: '1.5' },
        { ...good, small: '2.5' },
        { ...good, doc: '{"n":1.5}' },
        { ...good, doc: '{"x":0.123456789012}' },
      ];
      for (const loadMode of ['replace', 'append']) {
        const writer = es.writer({ columnTypes: { doc: 'object' }, loadMode });
        expect((await load(rows, writer, TOLERANT)).report.recordsDirty).toBe(4);
        expect(await es.sources()).toEqual([{ count: '1', small: '2', doc: { n: '1' } }]);
        await es.client.indices.delete({ index: Object.keys(await es.indexes()) });
      }
    });

    test('a strict mapping that lacks a column is refused by the check', async () => {
      const es = await newIndex(mapped({ id: { type: 'long' } }, { dynamic: 'strict' }));
      await expectFailure(run(numbered(1), es.writer(), { dryRun: true }), 'no field "note"');
    });

    test("DataX's kinds of column give DataX's documents", async () => {
      const es = await newIndex();
      const columns = [
        [{ name: 'pk', type: 'keyword' }, 'a/b'],
        [
          { name: 'at', type: 'date', format: 'dd.MM.yyyy HH:mm' },
          '29.02.2024 23:30',
          '2024-02-29T23:30:00.000+08:00',
        ],
        [
          { name: 'far', type: 'date', format: 'yyyy-MM-dd HH:mm:ss', timezone: 'America/St_Johns' },
          '2024-01-02 03:04:05',
          '2024-01-02T03:04:05.000-03:30',
        ],
        [{ name: 'raw', type: 'date', origin: true, format: 'yyyy/MM/dd' }, '2024/02/29', '2024/02/29'],
        [{ name: 'tags', type: 'keyword', array: true }, 'a,b', ['a', 'b']],
        [{ name: 'sizes', type: 'integer', array: true, dstArray: true }, '1, ,3', ['1', null, '3']],
        [{ name: 'list', type: 'long', json_array: true }, '[9007199254740993]', ['9007199254740993']],
        [{ name: 'parts', type: 'nested' }, '[{"a":\n"b"}]', [{ a: 'b' }]],
        [{ name: 'cut', type: 'keyword', ignore_above: 1 }, 'asked for', 'asked for'],
        [{ name: 'flag', type: 'boolean' }, '1', true],
      ];
      const row = Object.fromEntries(columns.map(([{ name }, text]) => [name, text]));
      await load([row], es.writer({ column: columns.map(([own]) => own), splitter: ',', compression: true }));
      const document = Object.fromEntries(columns.slice(1).map(([{ name }, , stored]) => [name, stored]));
      expect(await es.byId()).toEqual({ 'a/b': document });
      expect((await es.indexes())[es.index].mappings.properties.parts.type).toBe('nested');
    });

    test('a time is written in the format of its field', async () => {
      const formats = { clock: 'yyyy-MM-dd||yyyy-MM-dd HH:mm:ss', millis: 'epoch_millis', odd: 'dd/MM' };
      const es = await newIndex(
        mapped(
          Object.fromEntries(
            Object.entries(formats).map(([name, format]) => [name, { type: 'date', format }]),
          ),
        ),
      );
      const types = { clock: 'date', millis: 'date', odd: 'date' };
      const rows = [
        { clock: '2024-02-29 08:00:00', millis: '1970-01-01 08:00:01.5' },
        { clock: '2024-02-29 08:00:00.5', millis: null },
      ];
      await load(readerOf(rows, types), es.writer(), TOLERANT);
      expect(await es.sources()).toEqual([{ clock: '2024-02-29 08:00:00', millis: '1500' }]);
      await expectFailure(run(readerOf([{ odd: '2024-02-29' }], types), es.writer()), '"origin": true');
    });
  });

  describe('ids', () => {
    const pairs = [
      ['1', '23'],
      ['12', '3'],
      ['a,b', 'c'],
      ['a', 'b,c'],
      [null, 'x'],
      ['', 'x'],
      ['é'.repeat(256), 'x'],
    ];
    const rows = pairs.map(([a, b]) => ({ a, b }));
    const byKey = (fieldDelimiter, own) => ({
      column: ['a', 'b'],
      primaryKeyInfo: { column: ['a', 'b'], fieldDelimiter },
      ...own,
    });

    test("they are DataX's where no two keys share one, and otherwise the job must choose", async () => {
      const es = await newIndex();
      await expectFailure(
        run(rows, es.writer(byKey(undefined)), { dryRun: true }),
        '"ambiguousIds": "datax"',
      );
      const { report } = await load(rows, es.writer(byKey(',')), TOLERANT);
      expect(Object.keys(await es.byId()).sort()).toEqual([',x', '1,23', '12,3', 'a,b,c']);
      expect(report.recordsDirty).toBe(3);
      for (let runs = 0; runs < 2; runs++) await load(rows, es.writer(byKey(',', { ambiguousIds: 'hash' })));
      expect(sorted(await es.sources())).toEqual(sorted(rows));
      await load(rows.slice(0, 2), es.writer(byKey(undefined, { ambiguousIds: 'datax', truncate: true })));
      expect(await es.byId()).toEqual({ 123: rows[1] });
    });

    test('a lone id that is NULL, empty or too long makes only its row dirty', async () => {
      const es = await newIndex();
      const ids = [null, '', 'é'.repeat(257), 'é'.repeat(256), '"\n'];
      await load(
        ids.map((id) => ({ id, note: 'n' })),
        es.writer({ column: KEYED }),
        TOLERANT,
      );
      expect(Object.keys(await es.byId())).toEqual(ids.slice(3));
    });

    test('two instants that the clocks show alike do not share one', async () => {
      const es = await newIndex();
      // Shanghai's clocks went back an hour in that night.
      const times = ['1991-09-14T16:30:00Z', '1991-09-14T17:30:00Z'].map((id) => ({ id, note: id }));
      const reader = readerOf(times, { id: 'instant' });
      const { report } = await load(reader, es.writer({ column: KEYED }), TOLERANT);
      expect(report.recordsDirty).toBe(1);
      await load(reader, es.writer({ column: KEYED, ambiguousIds: 'hash' }));
      expect(Object.values(await es.byId())).toEqual(times.map(({ note }) => ({ note })));
    });

    test('updates, deletions, versions and routings', async () => {
      const es = await newIndex();
      const column = [{ name: 'id', type: 'id' }, 'a', 'b', 'c'];
      const full = { a: 'x', b: 'y', c: ',"a":null' };
      await load(
        ['1', '2', '3'].map((id) => ({ id, ...full })),
        es.writer({ column }),
      );
      const changes = [
        { id: '1', a: null, b: 'new', c: null },
        { id: '2', ...full, a: 'gone' },
        { id: '3', ...full },
        { id: '9', ...full, a: 'gone' },
        { id: '4', ...full, b: null },
      ];
      const own = { column, actionType: 'update', enableWriteNull: false, deleteBy: [{ a: ['gone'] }] };
      expect((await load(changes, es.writer(own))).report.recordsWritten).toBe(5);
      expect(await es.byId()).toEqual({ 1: { ...full, b: 'new' }, 3: full, 4: { a: 'x', c: full.c } });

      const versioned = [...KEYED, { name: 'v', type: 'version' }, { name: 'r', type: 'routing' }];
      const versions = ['7', '6', '-1'].map((v) => ({ id: '1', note: v, v, r: 'east' }));
      const { report } = await load(versions, es.writer({ column: versioned, cleanup: true }), TOLERANT);
      expect(report).toMatchObject({ recordsWritten: 1, recordsDirty: 1, recordsDropped: 1 });
      expect(await es.hits()).toMatchObject([{ _routing: 'east', _source: { note: '7' } }]);
    });
  });

  describe('bulk requests', () => {
    test('only busy items are sent again, and the last row of an id stays the last', async () => {
      const es = await newIndex();
      const sent = [];
      const endpoint = await refusing(es, ({ note }) => {
        sent.push(note);
        return note === 'old' && sent.length < 7 ? 429 : undefined;
      });
      const rows = [
        ['1', 'old'],
        ['2', 'other'],
        ['1', 'new'],
        ['3', 'last'],
      ].map(([id, note]) => ({ id, note }));
      await load(rows, es.writer({ endpoint, column: KEYED }));
      expect(sent).toEqual(['old', 'other', 'new', 'last', 'old', 'new', 'old', 'new']);
      expect(await es.byId()).toEqual(notesOf(rows));
    });

    test('an item that keeps failing fails the job, or is counted under ignoreWriteError', async () => {
      const es = await newIndex();
      const endpoint = await refusing(es, ({ note }) => ({ n1: 429, n2: 403, n3: 400 })[note]);
      const writer = (own) => es.writer({ endpoint, column: KEYED, trySize: 2, tryInterval: 1, ...own });
      const rows = numbered(5);
      await expectFailure(run(rows, writer(), TOLERANT), '1 row(s) were not taken: the server answered 429');
      await expectFailure(run([rows[2]], writer(), TOLERANT), 'the document "2" was not written');
      await expectFailure(run([rows[3]], writer({ ignoreParseError: false }), TOLERANT), 'the document "3"');
      const { report } = await load(rows, writer({ ignoreWriteError: true }), TOLERANT);
      expect([report.recordsWritten, report.recordsDirty]).toEqual([2, 3]);
    });

    test('a request that is too large is halved, and an answer without all items fails the job', async () => {
      const es = await newIndex();
      const small = await frontOf(es, ({ isBulk, body }, pass) =>
        isBulk && body.length > 300 ? { status: 413 } : pass(),
      );
      const rows = [...numbered(20), { id: 'big', note: 'x'.repeat(300) }];
      await load(rows, es.writer({ endpoint: small, column: KEYED }), TOLERANT);
      expect(await es.byId()).toEqual(notesOf(numbered(20)));
      const mute = await frontOf(es, ({ isBulk }, pass) =>
        isBulk ? { status: 200, text: '{"errors":false}' } : pass(),
      );
      await expectFailure(run(rows, es.writer({ endpoint: mute })), 'does not tell what became of each');
    });

    test('logins and API keys travel over verified TLS, and reach no output', async () => {
      const [es, cwd] = [await newIndex(), tempDir()];
      const args =
        'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=test';
      execFileSync('openssl', [...args.split(' '), '-addext', 'subjectAltName=IP:127.0.0.1'], {
        cwd,
        stdio: 'ignore',
      });
      const [key, cert] = ['key', 'cert'].map((name) => readFileSync(join(cwd, name)));
      const known = [`Basic ${btoa('etl:s3cret-word')}`, 'ApiKey s3cret-key'];
      const guard = ({ headers }, pass) => (known.includes(headers.authorization) ? pass() : { status: 401 });
      const address = await frontOf(es, guard, createServer({ key, cert }));
      const writer = (own) =>
        es.writer({ endpoint: `https://${address}`, caFile: join(cwd, 'cert'), ...own });
      for (const login of [
        { accessId: 'etl', accessKey: 's3cret-word' },
        { apiKey: 's3cret-key' },
        { endpoint: `opensearch+https://etl:s3cret-word@${address}` },
      ])
        expect((await load(numbered(1), writer(login))).output).not.toContain('s3cret');
      expect(await es.hits()).toHaveLength(3);
      await expectFailure(run(numbered(1), writer({ apiKey: 'wrong' })), 'HTTP 401');
      await expectFailure(run(numbered(1), writer({ caFile: undefined })), 'certificate');
    });
  });

  describe('rows without a key', () => {
    const rows = [...numbered(10), ...numbered(10)];

    test('a lost reply repeats none, equal rows stay apart, and a later run adds its own', async () => {
      const es = await newIndex();
      let bulks = 0;
      const endpoint = await frontOf(es, async ({ isBulk }, pass) => {
        const answer = await pass();
        return isBulk && ++bulks === 1 ? undefined : answer;
      });
      const ends = [readerOf(rows), es.writer({ endpoint })];
      for (let runs = 0; runs < 2; runs++) await load(...ends);
      expect(bulks).toBe(3);
      expect(sorted(await es.sources())).toEqual(sorted([...rows, ...rows]));
    });

    test('those of a killed run are deleted, even if their request arrives after that', async () => {
      const es = await newIndex();
      const held = [];
      const endpoint = await frontOf(es, async ({ isBulk }, pass) => {
        if (!isBulk || held.length === 2) return pass();
        if (held.push(pass) === 1) return pass();
        first.child.kill('SIGKILL');
      });
      const job = jobOf(rows, es.writer({ endpoint, batchSize: 5 }));
      const first = startDatax(job);
      await first.finished;
      await es.refresh();
      expect(await es.hits()).toHaveLength(5);
      expect((await runDatax(job, { args: ['--resume'] })).code).toBe(0);
      await held[1]();
      await es.refresh();
      expect(sorted(await es.sources())).toEqual(sorted(rows));
    });

    /** Kills the job once its first request has been stored, and gives the job. */
    async function killedEarly(es, source, options) {
      let bulks = 0;
      const endpoint = await frontOf(es, async ({ isBulk }, pass) => {
        const answer = await pass();
        return isBulk && ++bulks === 1 ? void first.child.kill('SIGKILL') : answer;
      });
      const job = jobOf(source, es.writer({ endpoint, batchSize: 5 }));
      const first = startDatax(job, options);
      await first.finished;
      return job;
    }

    test('they are deleted from an index that has rolled over since', async () => {
      const es = await newIndex();
      const aliases = { [es.index]: { is_write_index: true } };
      await es.client.indices.create({ index: `${es.index}-000001`, body: { aliases } });
      const job = await killedEarly(es, rows);
      await es.client.indices.rollover({ alias: es.index });
      expect((await runDatax(job, { args: ['--resume'] })).code).toBe(0);
      expect(sorted(await es.sources())).toEqual(sorted(rows));
    });

    test('a spool needs no state folder for that', async () => {
      const [es, spoolDir] = [await newIndex(), tempDir()];
      writeFileSync(join(spoolDir, 'a.jsonl'), rows.map((row) => `${JSON.stringify(row)}\n`).join(''));
      const parameter = { spoolDir, fileFormat: 'jsonl', column: ['id', 'note'], minFileAgeSec: 0 };
      const anew = () => ({ env: { DATAX_STATE_DIR: tempDir() } });
      const job = await killedEarly(es, { name: 'spooldirreader', parameter }, anew());
      expect((await runDatax(job, anew())).code).toBe(0);
      expect(sorted(await es.sources())).toEqual(sorted(rows));
    });

    test('a run that fails takes its uncommitted rows back', async () => {
      const es = await newIndex(mapped({ id: { type: 'long' } }));
      await expectFailure(run([...rows, { id: 'x', note: '' }], es.writer()), 'DIRTY_LIMIT');
      await es.refresh();
      expect(await es.hits()).toEqual([]);
    });

    test('a job that is killed at any step writes each row once', async () => {
      const last = await sweepSteps({ every: 9, first: 7 }, async (step) => {
        const es = await newIndex();
        const given = [readerOf(rows), es.writer(), { resume: true, speed: { channel: 1, record: 60 } }];
        const env = { DATAX_STATE_DIR: tempDir() };
        const { signal } = await run(...given, {
          env: { ...env, CRASH_AT: String(step), NODE_OPTIONS: `--import=${CRASH}` },
        });
        const { output } = signal ? await load(...given, { env }) : { output: '' };
        // A run that had finished is followed by a new one.
        const found = await es.sources();
        const isSecond = signal && !output.includes('Resuming') && found.length === 2 * rows.length;
        expect(sorted(found), `step ${step}`).toEqual(sorted(isSecond ? [...rows, ...rows] : rows));
        return Boolean(signal);
      });
      expect(last).toBeGreaterThan(0);
    });
  });

  describe('replacing', () => {
    const replacing = (es, own) => es.writer({ column: KEYED, loadMode: 'replace', ...own });
    const OLD = [{ id: 'old', note: 'old' }];

    test('the new index has the mappings, settings and aliases of the old', async () => {
      const es = await newIndex();
      const aliases = { [`view-${es.index}`]: { filter: { term: { note: 'n1' } } } };
      const settings = {
        number_of_shards: 2,
        refresh_interval: '7s',
        analysis: { normalizer: { low: { filter: ['lowercase'] } } },
      };
      const body = {
        ...mapped({ note: { type: 'keyword', normalizer: 'low' }, more: { type: 'ip' } }),
        settings,
        aliases,
      };
      await es.client.indices.create({ index: es.index, body });
      for (const rows of [OLD, numbered(3)]) await load(rows, replacing(es));
      expect(await es.byId()).toEqual(notesOf(numbered(3)));
      expect(Object.values(await es.indexes())).toMatchObject([
        {
          mappings: body.mappings,
          aliases: { ...aliases, [es.index]: {} },
          settings: { index: { ...settings, number_of_shards: '2' } },
        },
      ]);
    });

    test("a long number in an alias's filter keeps its digits", async () => {
      const es = await newIndex(mapped({ note: { type: 'long' } }));
      const name = `view-${es.index}`;
      const body = '{"filter":{"term":{"note":9007199254740993}}}';
      await es.client.indices.putAlias({ index: es.index, name, body });
      const rows = ['9007199254740992', '9007199254740993'].map((note, id) => ({ id: String(id), note }));
      await load(rows, replacing(es, { column: [KEYED[0], 'note'] }));
      expect((await es.client.search({ index: name })).body.hits.hits).toMatchObject([{ _id: '1' }]);
    });

    test("a template's alias gets the new index only with the swap", async () => {
      const es = await newIndex();
      const name = `all-${es.index}`;
      const body = { index_patterns: [`${es.index}*`], template: { aliases: { [name]: {} } } };
      await es.client.indices.putIndexTemplate({ name, body });
      const holders = async () => Object.keys((await es.client.indices.getAlias({ name })).body);
      await load(OLD, replacing(es));
      const before = await holders();
      let during;
      const endpoint = await frontOf(es, async ({ isBulk }, pass) => {
        if (isBulk) during = await holders();
        return pass();
      });
      await load(OLD, replacing(es, { endpoint }));
      expect([during, await holders()]).toEqual([before, Object.keys(await es.indexes())]);
    });

    test('a failure, an empty source and a kill leave the old rows, and the next run cleans up', async () => {
      const es = await newIndex();
      await load(OLD, replacing(es));
      await expectFailure(run([...numbered(2), { id: null, note: '' }], replacing(es)), 'DIRTY_LIMIT');
      await expectFailure(run([{ id: null, note: '' }], replacing(es), TOLERANT), 'allowEmptySource');
      expect(Object.keys(await es.indexes())).toHaveLength(1);
      const endpoint = await frontOf(es, ({ path }, pass) =>
        path === '/_aliases' ? void killed.child.kill('SIGKILL') : pass(),
      );
      const killed = startDatax(jobOf(numbered(2), replacing(es, { endpoint })));
      await killed.finished;
      expect(await es.byId()).toEqual(notesOf(OLD));
      await es.client.indices.create({ index: `${es.index}-datax-mine` });
      expect(Object.keys(await es.indexes())).toHaveLength(3);
      await load(numbered(2), replacing(es));
      expect(await es.byId()).toEqual(notesOf(numbered(2)));
      expect(
        Object.keys(await es.indexes())
          .map((name) => name.endsWith('mine'))
          .sort(),
      ).toEqual([false, true]);
    });

    test('a swap whose reply is lost succeeds, and a new index that was deleted meanwhile is not published', async () => {
      const es = await newIndex({});
      let swaps = 0;
      const lossy = await frontOf(es, async ({ path }, pass) => {
        const answer = await pass();
        return path === '/_aliases' && ++swaps === 1 ? undefined : answer;
      });
      await load(OLD, replacing(es, { endpoint: lossy }));
      const endpoint = await frontOf(es, async ({ isBulk, path }, pass) => {
        if (isBulk) await es.client.indices.delete({ index: path.split('/')[1] });
        return pass();
      });
      await expectFailure(
        run(numbered(2), replacing(es, { endpoint, batchSize: 1 })),
        'was deleted during the load',
      );
      expect(await es.byId()).toEqual(notesOf(OLD));
      const plain = (await newIndex()).writer({ endpoint, truncate: true });
      await expectFailure(run(OLD, plain), 'was deleted during the load');
    });

    test("an index that someone else has put behind the alias stays, and alias moves as DataX's does", async () => {
      const [es, other] = [await newIndex(), await newIndex({})];
      const alias = `all-${es.index}`;
      for (const name of [es.index, alias]) await es.client.indices.putAlias({ index: other.index, name });
      await expectFailure(run(OLD, es.writer({ truncate: true })), 'is an alias');
      await load(OLD, replacing(es, { alias, aliasMode: 'exclusive' }));
      expect((await other.indexes())[other.index].aliases).toEqual({});
      expect(Object.keys(Object.values(await es.indexes())[0].aliases)).toEqual([alias, es.index]);
    });

    test('truncate deletes nothing unless the input is there and the server takes the new mapping', async () => {
      const es = await newIndex({ settings: { number_of_shards: 2 } });
      await load(OLD, es.writer({ column: KEYED }));
      const column = [KEYED[0], { name: 'note', type: 'text', analyzer: 'missing' }];
      await expectFailure(run(OLD, es.writer({ column, cleanup: true })), 'analyzer [missing]');
      const nothing = { name: 'txtfilereader', parameter: { path: [tempDir()], column: ['*'] } };
      await expectFailure(run(nothing, es.writer({ truncate: true })), 'allowEmptySource');
      for (const index of [
        `${es.index.slice(0, 5)}*`,
        '_all',
        `x,${es.index}`,
        `x/../${es.index}`,
        '..',
        '<t{now}>',
      ])
        await expectFailure(run(OLD, es.writer({ index, truncate: true })), 'is not a name');
      expect(await es.byId()).toEqual(notesOf(OLD));
      await load(numbered(1), es.writer({ column: KEYED, truncate: true }));
      expect(await es.byId()).toEqual(notesOf(numbered(1)));
      expect(Object.values(await es.indexes())).toMatchObject([
        { settings: { index: { number_of_shards: '2' } } },
      ]);
    });
  });

  test('datax copy maps the types of a table, and uses its key', async () => {
    const [es, db] = [await newIndex(), createSqliteDatabase()];
    await db.run(
      'create table t (a integer, b text, price real, body blob, primary key (a, b))',
      `insert into t values (9007199254740993, 'x', 0.1234567890123, x'00ff')`,
    );
    const copy = (...flags) =>
      runCommand([
        'copy',
        `sqlite:${db.path}`,
        `elasticsearch://127.0.0.1:${es.port}`,
        '--table',
        't',
        '--to-table',
        es.index,
        ...flags,
      ]);
    for (const flags of [
      [],
      ['--mode', 'upsert'],
      ['--mode', 'replace'],
      ['--mode', 'upsert', '--key', 'a,b'],
    ]) {
      const { code, output } = await copy(...flags);
      expect(code, output).toBe(0);
      const document = { a: '9007199254740993', b: 'x', price: '0.1234567890123', body: 'AP8=' };
      expect(await es.byId()).toEqual({ '9007199254740993,x': document });
    }
    const { properties } = Object.values(await es.indexes())[0].mappings;
    expect(Object.values(properties).map(({ type }) => type)).toEqual(['long', 'text', 'binary', 'double']);
    await expectFailure(copy(), '--mode');
    await expectFailure(copy('--mode', 'upsert', '--verify'), 'cannot be verified');
    expect((await copy('--mode', 'replace', '--set', 'writer.sourceKey=never')).code).toBe(0);
    await expectFailure(copy('--mode', 'upsert'), 'was filled without a key');
  });

  test("the manual's examples", async () => {
    const [json, commands] = examples('docs/elasticsearch.md', 'json sh');
    const [es, cwd] = [await newIndex(), tempDir()];
    const db = createSqliteDatabase(join(cwd, 'shop.db'));
    await db.run(
      'create table products (id integer primary key, title text, price real)',
      `insert into products values (1, 'Tea', 2.5)`,
    );
    const product = async () => (await es.client.get({ index: 'products', id: '1' })).body._source;
    const loaded = await runDatax(parsed(json, { 'https://search:9200': es.url }), {
      cwd,
      env: { SEARCH_KEY: 'a2V5' },
    });
    expect(loaded.code, loaded.output).toBe(0);
    expect(await product()).toEqual({ title: 'Tea', price: '2.5' });
    const [command] = commandsIn(localized(commands, { '//search': `//127.0.0.1:${es.port}` }));
    expect((await runCommand(command.split(' ').slice(1), { cwd })).code).toBe(0);
    expect(await product()).toEqual({ id: '1', title: 'Tea', price: '2.5' });
  });
});
