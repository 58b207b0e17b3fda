// Documents as cells and as Extended JSON, against the driver's own BSON.

import assert from 'node:assert/strict';
import { BSON } from 'mongodb';
import { fieldsOf } from '../../../plugins/mongodb/bson.js';
import { columnOf } from '../../../plugins/mongodb/fields.js';
import { parseExtendedJson } from '../../../plugins/mongodb/parse.js';
import { Decoder } from '../../../plugins/mongodb/reader/decoder.js';
import { overwrite } from '../mutate.js';
import { exactNumber, orUndefined, unlessBad } from '../oracle.js';

const KEYS = ['a', 'b', '', 'é', 'a.b', '$date', '$oid', '$code', '"', 'constructor'];
const KINDS = ['int', 'long', 'double', 'decimal', 'string', 'date', 'bytes', 'json'];

const drawDocument = (random, depth) =>
  new Map(random.list(0, 3, () => [random.pick(KEYS), drawValue(random, depth)]));

function drawValue(random, depth) {
  const scalars = [
    () => random.text(),
    () => Number(random.integer(32)),
    () => random.integer(64),
    () =>
      new BSON.Double(random.pick([random.bytes(8).readDoubleLE() || -0, Number(random.integer(64)), 0.1])),
    () => BSON.Decimal128.fromString(`${random.pick('+-')}${random.digits(1, 34)}e${random.below(60) - 50}`),
    () => new Date(Number(random.integer(50))),
    () => new BSON.Binary(random.bytes(random.pick([0, 3, 16])), random.pick([0, 2, 4, 128])),
    () => new BSON.ObjectId(random.bytes(12)),
    () => random.pick([null, true, false, new BSON.MinKey(), new BSON.Timestamp({ t: 1, i: 2 })]),
    () =>
      random.pick([
        new BSON.BSONRegExp('a"\\d', 'im'),
        new BSON.BSONSymbol('s'),
        new BSON.Code('f', { a: 1n }),
      ]),
  ];
  const containers = [
    () => drawDocument(random, depth - 1),
    () => random.list(0, 3, () => drawValue(random, depth - 1)),
  ];
  return random.pick(depth > 0 && random.chance(0.4) ? containers : scalars)();
}

export function make(random) {
  const sound = Buffer.from(
    BSON.serialize(
      new Map([
        ['v', drawValue(random, 3)],
        ['w', drawDocument(random, 2)],
      ]),
    ),
  );
  const isSound = random.chance(0.5);
  // The driver has checked the length of the whole.
  const bytes = isSound
    ? sound
    : Buffer.concat([sound.subarray(0, 4), overwrite(random, sound.subarray(4, -1)), Buffer.of(0)]);
  return { bytes, isSound, kind: random.pick(KINDS) };
}

function cellOf(bytes, field) {
  const decoder = new Decoder([field], [columnOf(field)], false);
  const batch = decoder.decode({ bytes, documents: [0] }, undefined, {
    dirty: (row) => row.memory.release(),
  });
  const cell = batch.rowCount > 0 ? batch.cellBytes(0, 0) : undefined;
  const copy = cell && Buffer.from(cell);
  batch.memory.release();
  return copy;
}

function assertCell(cell, value, kind) {
  if (kind === 'json') return;
  if (kind === 'bytes') assert.deepEqual(cell, Buffer.from(value.value()));
  else if (kind === 'date') assert.equal(Date.parse(`${String(cell).replace(' ', 'T')}Z`), value.getTime());
  else if (typeof value === 'string') assert.equal(String(cell), value);
  else if (kind !== 'string') assert.equal(exactNumber(String(cell)), exactNumber(value.toString()));
}

export function check({ bytes, isSound, kind }) {
  const json = cellOf(bytes, { name: 'all', path: [], kind: 'json' });
  const cell = cellOf(bytes, { name: 'v', path: ['v'], kind });
  const copied = unlessBad(() => BSON.serialize(fieldsOf(bytes, 0)));
  if (isSound) assert.deepEqual(Buffer.from(copied), bytes);
  if (!json) {
    assert(!isSound || bytes.includes('$'), 'a sound document is dirty');
    return 'dirty';
  }
  const read = (document) => BSON.deserialize(document, { promoteValues: false, bsonRegExp: true });
  // The driver refuses a Boolean above 1, which the server takes as true.
  const isOddBoolean = (error) => error.message.includes('illegal boolean');
  try {
    read(bytes);
  } catch (error) {
    if (isOddBoolean(error)) return 'read';
    throw new Error(`it gives a row where the driver says: ${error.message}`, { cause: error });
  }
  const expected = read(bytes);
  if (cell) assertCell(cell, expected.v, kind);
  const back = unlessBad(() => BSON.serialize(parseExtendedJson(String(json))));
  const shown = (document) => orUndefined(() => BSON.EJSON.stringify(document, { relaxed: false }));
  if (isSound) assert.deepEqual(Buffer.from(back), bytes);
  // Damage may give a decimal of 35 digits, which the driver prints in two ways.
  else if (back && !/[\d.]{35}/.test(json)) assert.equal(shown(read(back)), shown(expected));
  return 'read';
}
