// Row packets go through a socket, a driver and a reader's query, from a server that knows just enough to be logged in to.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { setImmediate } from 'node:timers/promises';
import { assertRows, attempt } from '../oracle.js';

export const QUERY = 'select * from fuzzed';
export const LOGIN = { username: 'fuzz' };
export const LOG = { warn() {} };

let serve;
let server;

/** The port of a server on loopback that gives its next connection to `onSocket`. */
export async function serveWith(onSocket) {
  serve = onSocket;
  if (!server) {
    server = createServer({ noDelay: true }, (socket) => serve(socket.on('error', () => {})));
    await once(server.listen(0, '127.0.0.1'), 'listening');
  }
  return server.address().port;
}

/** The end comes at once, so that a wrong length cannot leave the client waiting. */
export async function endWith(socket, bytes, pieceBytes) {
  for (let at = 0; at < bytes.length; at += pieceBytes) {
    socket.write(bytes.subarray(at, at + pieceBytes));
    await setImmediate();
  }
  socket.end();
}

/** `expected` is absent where only the manner of failing is checked, and has no `rows` if the reference refuses. */
export async function checkQuery(connection, read, expected, shown = (rows) => rows) {
  await connection.open();
  const rows = [];
  let dirty = 0;
  const { error } = await attempt(async () => {
    for await (const batch of read({ trace() {}, dirty: () => dirty++ })) {
      rows.push(...batch.rows());
      batch.memory.release();
    }
  });
  await connection.cancel();
  if (expected?.isSound) assert(!error && dirty === 0, `it refuses sound rows: ${error?.message}`);
  if (error || dirty > 0) return error ? 'refused' : 'dirty';
  if (expected) assertRows(shown(rows), expected.rows);
  return 'read';
}
