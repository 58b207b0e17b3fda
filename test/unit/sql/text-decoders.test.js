// The kernel's decoders get the messages of shaped tables, which are written here as the protocols describe them.

import { expect, test } from 'vitest';
import { PacketFramer } from '../../../plugins/mysql/packet-framer.ts';
import { CopyFramer } from '../../../plugins/postgresql/copy-framer.ts';
import { Workspace } from '../../../src/kernel/workspace.ts';
import { RowStream } from '../../../src/sdk/sql/network/row-stream.ts';
import { TabLineDecoder, TextRowDecoder } from '../../../src/sdk/sql/network/text-decoders.ts';
import { diceFor } from '../../support/dice.js';
import { drawShape, tableOf } from '../../support/shapes.js';
import { sampleSize } from '../../support/sweep.js';

const ESCAPES = {
  '\\': '\\\\',
  '\t': '\\t',
  '\n': '\\n',
  '\r': '\\r',
  '\b': '\\b',
  '\f': '\\f',
  '\v': '\\v',
};

function copyData(row) {
  const cells = row.map((cell) => cell?.replace(/[\\\t\n\r\b\f\v]/g, (sign) => ESCAPES[sign]) ?? '\\N');
  const bytes = Buffer.from(`dsize${cells.join('\t')}\n`);
  bytes.writeUInt32BE(bytes.length - 1, 1);
  return bytes;
}

function littleEndian(number, size) {
  const bytes = Buffer.alloc(size);
  bytes.writeUIntLE(number, 0, size);
  return [...bytes];
}

function packet(row) {
  const lengthOf = (size) =>
    size < 251
      ? [size]
      : size < 1 << 16
        ? [0xfc, ...littleEndian(size, 2)]
        : [0xfd, ...littleEndian(size, 3)];
  const cells = row.flatMap((cell) =>
    cell === null ? [Buffer.of(0xfb)] : [Buffer.from(lengthOf(Buffer.byteLength(cell))), Buffer.from(cell)],
  );
  const payload = Buffer.concat(cells);
  return Buffer.concat([Buffer.from([...littleEndian(payload.length, 3), 7]), payload]);
}

const unexpected = () => expect.unreachable();
const PROTOCOLS = {
  scanCopyLines: [
    copyData,
    TabLineDecoder,
    (rows) => new CopyFramer({ rows: () => rows, onMessage: unexpected }),
  ],
  scanTextPackets: [packet, TextRowDecoder, (rows) => Object.assign(new PacketFramer(unexpected), { rows })],
};

test.each(Object.entries(PROTOCOLS))(
  '%s finds every cell, in a table of any shape and in chunks of any size',
  async (name, [messageOf, Decoder, framerOf]) => {
    const { next } = diceFor(name);
    for (let round = 0; round < sampleSize(25, 400); round++) {
      const table = tableOf(
        drawShape(next, {
          mostCells: 200_000,
          mostBytes: 3_000_000,
          alphabets: ['escapes', 'awkward', 'letters'],
        }),
      );
      const expected = table.rows.map((row) => row.map((cell) => (cell === null ? null : String(cell))));
      const stream = new RowStream({ pause() {}, resume() {} });
      const framer = framerOf(
        stream.decodeWith(new Decoder(table.columns.map(() => ({ name: 'c', type: 'string' })))),
      );
      const bytes = Buffer.concat(expected.map(messageOf));
      const most = Math.max(bytes.length / 300, 2 ** (next() * 19));
      for (let at = 0; at < bytes.length;) framer.push(bytes.subarray(at, (at += Math.ceil(next() * most))));
      const found = [];
      for await (const batch of stream.batches(Promise.resolve()))
        for (const row of batch.rows()) found.push(row);
      expect(JSON.stringify(found) === JSON.stringify(expected), `round ${round}`).toBe(true);
    }
  },
);

test.each(Object.entries(PROTOCOLS))('%s takes only the rows that it has room for', (name, [messageOf]) => {
  const message = messageOf(['a\t', null, '']);
  for (const room of [0, 23, 24, 47, 48, 500]) {
    const workspace = Workspace.open();
    const start = workspace.put(Buffer.concat(Array(5).fill(message)));
    const cells = workspace.reserve(room);
    const taken = workspace.run((kernel) =>
      kernel[name](start, start + message.length * 5 - 1, false, 3, ...cells, 0),
    );
    expect(taken).toBe(Math.min(4, Math.floor(room / 24)));
  }
});
