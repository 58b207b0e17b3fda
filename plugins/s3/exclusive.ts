import { randomUUID } from 'node:crypto';
import { withRetries } from 'datax-ts/files';
import type { Client } from './client.js';
import { hasStatus, unlessMissing } from './refusal.js';

const IF_ABSENT = { 'If-None-Match': '*' };
const WRITE_ID = 'x-amz-meta-datax-write';

/** Creates an object unless it exists, in one step, on a server that honours If-None-Match. */
export async function putIfAbsent(client: Client, key: string, body: Buffer): Promise<boolean> {
  const id = randomUUID();
  const headers = { ...IF_ABSENT, [WRITE_ID]: id };
  return withRetries(client.context, async (isAgain) => {
    try {
      await client.sendOnce({ method: 'PUT', key, headers, body });
      return true;
    } catch (error) {
      if (!hasStatus(error, 412)) throw error;
      // What is in the way may be our own object, whose reply was lost.
      const existing = isAgain ? await unlessMissing(client.send({ method: 'HEAD', key })) : undefined;
      return existing?.headers[WRITE_ID] === id;
    }
  });
}

/** Finds out by writing an object of our own again, with the bytes that it has. */
export async function honoursIfAbsent(client: Client, key: string, body: Buffer): Promise<boolean> {
  try {
    await client.send({ method: 'PUT', key, headers: IF_ABSENT, body });
    return false;
  } catch (error) {
    if (hasStatus(error, 412)) return true;
    if (hasStatus(error, 400) || hasStatus(error, 501)) return false;
    throw error;
  }
}
