// The thread of `readAhead`. It answers each message with all the bytes that have come, or with null at the end.

import { Socket } from 'node:net';
import { parentPort, workerData, type MessagePort } from 'node:worker_threads';

const AHEAD_BYTES = 2 << 20;

const port = parentPort as MessagePort;
const options = { fd: workerData as number, writable: false, highWaterMark: AHEAD_BYTES };
const chunks = (new Socket(options) as AsyncIterable<Buffer<ArrayBuffer>>)[Symbol.asyncIterator]();

async function answer(): Promise<void> {
  const next = await chunks.next();
  if (next.done) return port.postMessage(null);
  // A short chunk may lie in a pool that other buffers share.
  const { buffer, length } = next.value;
  port.postMessage(next.value, buffer.byteLength === length ? [buffer] : []);
}

// A failure ends the thread, which its owner hears of.
port.on('message', () => void answer());
