// Oracle and SQL Server as sources. Each round has a mock of its own, and puts rows straight into its table.

import { startStandIn } from '../../test/oracle/stand-in-server.js';
import { startTdsServer } from '../../test/sqlserver/tds-server.js';
import { withNanos } from '../../test/support/mock-sql/engine.js';
import { kindOf } from '../rows.js';
import { SILENCE_SEC } from './databases.js';
import { readerOf } from './table.js';

const LOGIN = { username: 'etl', password: 'soak-Plum-4471' };
const VALUES = {
  ratio: Number,
  body: (hex) => Buffer.from(hex, 'hex'),
  moment: withNanos,
  day: withNanos,
  flag: (text) => text === 'true',
};

const standIn = (start, types, urlOf) => ({
  startStandIn: async () => ({ ...(await start(LOGIN)), ...LOGIN }),
  open(place, plan) {
    const { end, server, port } = place;
    const { columns } = plan;
    const declared = columns.map((name) => `${name} ${types[kindOf(name)]}`);
    if (end.hasKey) declared[columns.indexOf('id')] += ' PRIMARY KEY';
    server.engine.run(`CREATE TABLE t (${declared})`, {});
    const { stored } = [...server.engine.tables.values()].at(-1);
    const valueOf = (name, text) => (text === null ? null : (VALUES[name]?.(text) ?? text));
    return {
      reader: () => readerOf(place, plan, { url: urlOf(port) }, columns),
      add(rows) {
        for (const row of rows) stored.push(columns.map((name) => valueOf(name, row[name])));
      },
    };
  },
});

export const ORACLE = {
  ...standIn(
    startStandIn,
    {
      id: 'NUMBER(19) NOT NULL',
      step: 'NUMBER(19) NOT NULL',
      // A VARCHAR2 holds no empty text.
      note: 'CLOB',
      big: 'NUMBER(19)',
      amount: 'NUMBER(30,10)',
      ratio: 'BINARY_DOUBLE',
      body: 'BLOB',
      moment: 'TIMESTAMP(6)',
    },
    (port) => `jdbc:oracle:thin:@127.0.0.1:${port}:ORCL`,
  ),
  env: { NODE_OPTIONS: `--import=${new URL('../../test/oracle/stand-in.js', import.meta.url)}` },
  // It has no booleans, and each date has a time of day.
  unfit: ['flag', 'day'],
};

export const SQL_SERVER = standIn(
  startTdsServer,
  {
    id: 'bigint NOT NULL',
    step: 'bigint NOT NULL',
    note: 'nvarchar(max)',
    big: 'bigint',
    amount: 'decimal(30,10)',
    ratio: 'float',
    body: 'varbinary(max)',
    moment: 'datetime2(6)',
    day: 'date',
    flag: 'bit',
  },
  (port) => `jdbc:sqlserver://127.0.0.1:${port};databaseName=shop;encrypt=false;loginTimeout=${SILENCE_SEC}`,
);
