import assert from 'node:assert/strict';
import { join } from 'node:path';
import { job } from '../../test/support/jobs.js';
import { MONGODB, startMongodb } from '../../test/support/servers/mongodb.js';
import { measureDatax, SETTING } from '../datax.js';
import { lineSums, linkInto, NULL_FORMAT, wholeFile } from '../files/csv.js';
import { measure } from '../measure.js';
import { ORDERS } from '../mysql/shapes.js';
import { againstScript, QUARTER } from './common.js';

const PROGRAM = join(import.meta.dirname, '../mongodb-program.js');
const SCRIPT = {
  against: 'a script on the driver',
  note: 'The script makes an object of each order, reads CSV with csv-parse, and inserts 1,000 at a time without a transaction.',
};
const TYPES = ['long', 'int', 'string', 'decimal', 'double', 'date', 'date', 'string', 'string', 'string'];
const COLUMN = Object.keys(ORDERS.columns).map((name, index) => ({ name, type: TYPES[index] }));

async function replicaSet(stage) {
  const server = await startMongodb(await stage.install(MONGODB));
  stage.onClose(server.stop);
  const { port, username, password, client } = server;
  const urlOf = (name) =>
    `mongodb://${username}:${encodeURIComponent(password)}@127.0.0.1:${port}/${name}?authSource=admin`;
  return { client, urlOf };
}

const plugin = (name, url) => ({ name, parameter: { url, collectionName: 'orders', column: COLUMN } });
const withDatax = (reader, writer) =>
  measureDatax(job({ reader, writer, setting: SETTING, common: { column: { timeZone: 'UTC' } } }));
const withScript = (...words) => measure([[process.execPath, PROGRAM, ...words]]);

async function loadWithDatax(stage, url, copies) {
  const path = linkInto(stage.freshFolder('copies'), Array(copies).fill(await stage.use(wholeFile, ORDERS)));
  const reader = { name: 'txtfilereader', parameter: { path, column: ['*'], nullFormat: NULL_FORMAT } };
  return withDatax(reader, plugin('mongodbwriter', url));
}

const loadWithScript = async (stage, url) => withScript('load', url, await stage.use(wholeFile, ORDERS));

function dumpWithDatax(url, path) {
  const parameter = {
    path,
    fileName: 'orders',
    writeMode: 'truncate',
    fileFormat: 'csv',
    nullFormat: NULL_FORMAT,
  };
  return withDatax(plugin('mongodbreader', url), { name: 'txtfilewriter', parameter });
}

const dumpWithScript = (url, path) => withScript('dump', url, join(path, 'orders'));

/** The fixture of a database with the orders so many times, as the script loads them. */
async function source(stage, copies) {
  const { client, urlOf } = await stage.use(replicaSet);
  const name = `source_${copies}`;
  if (copies === 1) await loadWithScript(stage, urlOf(name));
  else {
    await stage.use(source, 1);
    const pipeline = [{ $unset: '_id' }, { $merge: { into: { db: name, coll: 'orders' } } }];
    for (let copy = 0; copy < copies; copy++)
      await client.db('source_1').collection('orders').aggregate(pipeline).toArray();
  }
  return name;
}

/** The count of the documents, and a sum of the server's hashes of their values. */
async function storedSums(stage, name) {
  const { client } = await stage.use(replicaSet);
  const values = { $toHashedIndexKey: COLUMN.map((field) => `$${field.name}`) };
  const sums = { _id: null, count: { $sum: 1 }, sum: { $sum: { $mod: [values, 1_000_003] } } };
  const [{ count, sum }] = await client
    .db(name)
    .collection('orders')
    .aggregate([{ $group: sums }])
    .toArray();
  return [count, sum];
}

const expectedDocuments = async (stage) => storedSums(stage, await stage.use(source, 1));

async function expectedLines(stage) {
  const [{ urlOf }, folder] = [await stage.use(replicaSet), stage.freshFolder('expected')];
  await dumpWithScript(urlOf(await stage.use(source, 1)), folder);
  return lineSums(folder);
}

const times = (sums, copies) => sums.map((sum) => sum * copies);

function loading(load, copies = 1) {
  return async (stage) => {
    const [{ client, urlOf }, expected] = [await stage.use(replicaSet), await stage.use(expectedDocuments)];
    await client.db('target').dropDatabase();
    const result = await load(stage, urlOf('target'), copies);
    assert.deepEqual(await storedSums(stage, 'target'), times(expected, copies));
    return result;
  };
}

function dumping(dump, copies = 1) {
  return async (stage) => {
    const [{ urlOf }, expected] = [await stage.use(replicaSet), await stage.use(expectedLines)];
    const folder = stage.freshFolder('output');
    const result = await dump(urlOf(await stage.use(source, copies)), folder);
    assert.deepEqual(await lineSums(folder), times(expected, copies));
    return result;
  };
}

export const mongodb = {
  name: 'mongodb',
  title: 'MongoDB',
  share: QUARTER,
  lines: [
    ...againstScript('csv-to-mongodb', 'CSV → MongoDB', loading, loadWithDatax, loadWithScript, SCRIPT),
    ...againstScript('mongodb-to-csv', 'MongoDB → CSV', dumping, dumpWithDatax, dumpWithScript, SCRIPT),
  ],
};
