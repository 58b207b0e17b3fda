// A broker's responses, and its record batches under each codec.

import assert from 'node:assert/strict';
import * as apis from '../../../plugins/kafka/client/apis.ts';
import { Input } from '../../../plugins/kafka/client/codec.ts';
import { CODECS } from '../../../plugins/kafka/compression.ts';
import { AT, batchesIn, Messages } from '../../../plugins/kafka/record-batches.ts';
import { BatchMaker, Parcel, partsOf, stamp } from '../../../plugins/kafka/writer/parcel.ts';
import { mutate } from '../mutate.js';
import { attempt } from '../oracle.js';

const PRODUCER = { producerId: 1, epoch: 0, sequence: 0, isTransactional: false };
const RESPONSES = Object.keys(apis).filter((name) => apis[name].response);

export const batches = {
  async make(random) {
    const textOf = () => (random.chance(0.2) ? undefined : random.text(random.pick([2, 20, 200])));
    const pairs = random.list(1, 12, () => [textOf(), textOf()]);
    const [keys, values] = [0, 1].map((part) => partsOf(pairs.map((pair) => pair[part])));
    const parcel = new Parcel();
    (await BatchMaker.create(1 << 20, random.pick(CODECS))).add(parcel, 0, { keys, values }, [
      ...pairs.keys(),
    ]);
    let [[{ bytes }]] = parcel.groups();
    const damage = random.pick(['none', 'batch', 'records', 'records', 'records']);
    if (damage === 'records') {
      // The length and the CRC are made to fit, so that the damage gets past them.
      bytes = Buffer.concat([bytes.subarray(0, AT.records), mutate(random, bytes.subarray(AT.records))]);
      bytes.writeInt32BE(bytes.length - AT.leaderEpoch, AT.length);
    }
    stamp(bytes, PRODUCER);
    return { pairs, damage, bytes: damage === 'batch' ? mutate(random, bytes) : bytes };
  },

  async check({ pairs, damage, bytes }) {
    const messages = new Messages();
    const { error } = await attempt(async () => {
      for (const batch of batchesIn(bytes, 'topic-0')) await messages.add(batch, 'topic-0');
    });
    if (damage === 'none') assert.ifError(error);
    // A batch that seems cut short is left for the next fetch.
    if (error || (damage === 'batch' && messages.count === 0)) return 'refused';
    assert.equal(messages.count, pairs.length, 'records are lost or made up');
    assert(messages.spans.slice(0, pairs.length * 4).every((at) => at <= messages.text.length));
    const found = pairs.map((_, at) => [messages.key(at)?.toString(), messages.value(at)?.toString()]);
    if (damage !== 'records') assert.deepEqual(found, pairs);
    return 'read';
  },
};

export const responses = {
  // Mostly zeros and small numbers, so that lengths fit and the reading gets far.
  make: (random) => ({
    name: random.pick(RESPONSES),
    bytes: mutate(random, Buffer.from(random.list(0, 300, () => random.pick([0, 0, 0, 0, 0, 0, 0, 1, 2])))),
  }),

  async check({ name, bytes }) {
    const { response, isFlexible = false } = apis[name];
    const { error } = await attempt(() => response.read(new Input(bytes, isFlexible)));
    return error ? 'refused' : 'read';
  },
};
