import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { Driver } from '../../plugins/mysql/driver.ts';
import { parseJdbcUrl } from '../../plugins/mysql/jdbc-url.ts';
import { BinaryRowDecoder } from '../../plugins/mysql/reader/binary-row-decoder.ts';
import { toColumn } from '../../plugins/mysql/reader/fields.ts';
import { TextRowDecoder } from '../../src/sdk/sql/network/text-decoders.ts';
import { describeEachServer } from '../support/mysql.js';
import { sampledOn } from '../support/sweep.js';

// The lengths on both sides of each change in how the protocol writes a length.
const LENGTHS = [0, 1, 250, 251, 252, 65535, 65536];

describeEachServer("the adapter around mysql2's internals", (server) => {
  async function connect(db) {
    const driver = new Driver(parseJdbcUrl(db.url, server, console)[0], () => {});
    onTestFinished(() => driver.destroy());
    await driver.connected;
    return driver;
  }

  test.each([false, true])("raw rows equal those of mysql2's own parser (binary: %s)", async (binary) => {
    if (!binary) sampledOn(server, 'mysql');
    const orNull = (arbitrary) => fc.option(arbitrary, { freq: 4 });
    const row = fc.tuple(
      orNull(
        fc.oneof(
          { weight: 9, arbitrary: fc.string({ unit: 'binary' }) },
          fc.constantFrom(...LENGTHS).map((n) => 'x'.repeat(n)),
        ),
      ),
      orNull(fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }).map(String)),
      orNull(fc.uint8Array().map(Buffer.from)),
      orNull(
        fc
          .date({ min: new Date('1000-01-01'), max: new Date('9999-01-01'), noInvalidDate: true })
          .map((date) => date.toISOString().slice(0, -1)),
      ),
      orNull(fc.integer().map((n) => (n / 100).toFixed(2))),
      orNull(
        fc
          .oneof(
            fc.double({ noNaN: true, noDefaultInfinity: true }),
            fc
              .tuple(
                fc.constantFrom(1, -1.5, 1.2345678901234567, 9.999999999999998),
                fc.integer({ min: -36, max: 22 }),
              )
              .map(([digits, exponent]) => Number(`${digits}e${exponent}`)),
          )
          .map((value) => value.toExponential()),
      ),
      orNull(fc.integer({ min: -(2 ** 23), max: 2 ** 23 - 1 })),
      orNull(fc.bigInt({ min: 0n, max: 2n ** 64n - 1n }).map(String)),
      orNull(fc.constantFrom('-838:59:58.5', '00:00:00', '-00:00:00.000001', '24:00:00', '100:01:02')),
    );
    const db = await server.database();
    await db.run(`create table t (a mediumtext, b bigint, c blob, d datetime(3), e decimal(12,2),
      f double, g mediumint, h bigint unsigned, i time(6))`);
    await db.query('insert into t values ?', [fc.sample(row, { seed: 3, numRuns: 3000 })]);
    const sql = 'select *, time(d), date(d), year(d), -month(d) from t';

    const batches = [];
    let decoder;
    await (
      await connect(db)
    ).stream(sql, binary, (fields) => {
      const schema = fields.map(toColumn);
      decoder = binary ? new BinaryRowDecoder(schema, fields) : new TextRowDecoder(schema);
      return {
        onRow(bytes, start, end) {
          decoder.add(bytes, start, end);
          if (decoder.full) batches.push(decoder.take());
        },
        onMessages(bytes, start) {
          const end = decoder.addMessages(bytes, start);
          if (decoder.full) batches.push(decoder.take());
          return end;
        },
      };
    });
    batches.push(decoder.take());

    expect(batches.length).toBeGreaterThan(2);
    expect(batches.flatMap((batch) => [...batch.rows()])).toEqual(await db.query(sql));
  });

  test.each([-1, 0, 1])('a statement of one full packet %i bytes is framed correctly', async (extra) => {
    sampledOn(server, 'mariadb');
    const driver = await connect(await server.database());
    const length = 0xffffff - 1 + extra;
    const reply = await driver.send(Buffer.from("set @v = '".padEnd(length - 1, 'x') + "'"));
    expect(reply).toEqual({ outcomes: [{ affectedRows: 0, warningCount: 0 }] });
    expect(await driver.query('select length(@v) as n')).toEqual([{ n: String(length - 11) }]);
  });
});
