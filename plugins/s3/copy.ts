import type { Client } from './client.js';
import { encodeKey } from './keys.js';
import { Multipart } from './multipart.js';

/** The most that S3 copies in one request, and parts small enough to end within the time limit. */
const LIMITS = { wholeBytes: 5e9, partBytes: 2 ** 30 };

/** The server does the copying, and `to` is replaced in one step. */
export async function copyObject(
  client: Client,
  from: { key: string; size: number; version?: string },
  to: string,
  { wholeBytes, partBytes } = LIMITS,
): Promise<void> {
  const source = { 'x-amz-copy-source': `/${client.bucket}/${encodeKey(from.key)}` };
  if (from.size <= wholeBytes) {
    await client.ask({ method: 'PUT', key: to, headers: source }, 'CopyObjectResult');
    return;
  }
  // All parts must come from one version.
  const pinned = from.version ? { ...source, 'x-amz-copy-source-if-match': `"${from.version}"` } : source;
  const multipart = await Multipart.begin(client, to);
  try {
    for (let at = 0; at < from.size; at += partBytes)
      await multipart.addCopy(pinned, at, Math.min(at + partBytes, from.size));
    await multipart.complete();
  } catch (error) {
    await multipart.abort();
    throw error;
  }
}
