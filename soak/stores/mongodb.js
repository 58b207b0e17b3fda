import { Binary, Decimal128, Double, ObjectId } from 'mongodb';
import { kindOf, rowOf, withoutExponent } from '../rows.js';
import { SILENCE_SEC } from './databases.js';

// A date of MongoDB has neither microseconds nor a wall clock, so those columns are text.
const TYPES = {
  id: 'long',
  step: 'long',
  big: 'long',
  amount: 'decimal',
  ratio: 'double',
  body: 'bytes',
  flag: 'bool',
};
const VALUES = {
  long: BigInt,
  decimal: (text) => Decimal128.fromString(text),
  double: (text) => new Double(Number(text)),
  bytes: (hex) => new Binary(Buffer.from(hex, 'hex')),
  bool: (text) => text === 'true',
  string: (text) => text,
};
const MIXED_IDS = [
  (id) => id,
  (id) => `k${id}`,
  (id) => ({ id }),
  () => new ObjectId(),
  (id) => new Date(id),
];

const typeOf = (name) => TYPES[kindOf(name)] ?? 'string';

function cellOf(value) {
  if (value instanceof Binary) return value.toString('hex');
  return value instanceof Decimal128 ? withoutExponent(String(value)) : value;
}

/** A collection, filled and read through the driver. A source has ids of mixed types, and lacks some of its NULLs. */
export async function openCollection({ end, server, port, name }, { columns }) {
  const db = server.client.db(name);
  const collection = await db.createCollection('t');
  const options = `directConnection=true&authSource=admin&socketTimeoutMS=${SILENCE_SEC * 1000}`;
  const parameter = {
    url: `mongodb://127.0.0.1:${port}/${name}?${options}`,
    userName: server.username,
    userPassword: server.password,
    collectionName: 't',
  };
  const fieldOf = (column) => (column === 'id' && end.hasKey ? '_id' : column);
  const column = columns.map((one) => ({ name: fieldOf(one), type: typeOf(one) }));
  return {
    reader: () => ({ name: 'mongodbreader', parameter: { ...parameter, column } }),
    writer: () => ({
      name: 'mongodbwriter',
      parameter: {
        ...parameter,
        column,
        writeMode: { isReplace: end.replaces },
        preSql: end.isCleared ? { type: 'remove', json: '{}' } : undefined,
      },
    }),
    add: (rows) =>
      collection.insertMany(
        rows.map((row) => {
          const id = Number(row.id);
          const fields = columns
            .filter((one) => row[one] !== null || id % 2 === 0)
            .map((one) => [one, row[one] === null ? null : VALUES[typeOf(one)](row[one])]);
          return { _id: MIXED_IDS[id % MIXED_IDS.length](id), ...Object.fromEntries(fields) };
        }),
      ),
    async read() {
      const found = await collection.find({}, { useBigInt64: true }).toArray();
      return found.map((document) =>
        rowOf(
          columns,
          columns.map((one) => cellOf(document[fieldOf(one)])),
        ),
      );
    },
    async remove() {
      // A killed job's transaction would hold up the drop.
      const admin = server.client.db('admin');
      const pipeline = [{ $currentOp: { allUsers: true } }, { $match: { transaction: { $exists: true } } }];
      if ((await admin.aggregate(pipeline).toArray()).length === 0) await db.dropDatabase();
    },
  };
}
