import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib';
import { DataxError } from '../errors.js';
import type { Packed } from './protocol.js';

// These prefixes hold the version of the format.
const PLAIN = 'p1:';
const ENCRYPTED = 'e1:';
const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const QUICKLY = { params: { [constants.BROTLI_PARAM_QUALITY]: 4 } };
const MOST_UNPACKED_BYTES = 256 << 20;

export function clusterKey(): Buffer | undefined {
  const hex = process.env.DATAX_CLUSTER_KEY?.trim();
  if (!hex) return undefined;
  if (/^[\da-f]{64}$/i.test(hex)) return Buffer.from(hex, 'hex');
  throw new DataxError(
    'CONFIG',
    'DATAX_CLUSTER_KEY must be 64 hex digits. Make one with: openssl rand -hex 32',
  );
}

export function isEncrypted(packed: string): boolean {
  return packed.startsWith(ENCRYPTED);
}

export function pack<T>(value: T, key: Buffer | undefined): Packed<T> {
  const bytes = brotliCompressSync(JSON.stringify(value), QUICKLY);
  if (!key) return PLAIN + bytes.toString('base64');
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv(CIPHER, key, nonce);
  return (
    ENCRYPTED +
    Buffer.concat([nonce, cipher.update(bytes), cipher.final(), cipher.getAuthTag()]).toString('base64')
  );
}

export function unpack<T>(packed: Packed<T>, key: Buffer | undefined): T {
  const bytes = Buffer.from(packed.slice(PLAIN.length), 'base64');
  const compressed = isEncrypted(packed) ? decrypt(bytes, key) : bytes;
  return JSON.parse(
    brotliDecompressSync(compressed, { maxOutputLength: MOST_UNPACKED_BYTES }).toString(),
  ) as T;
}

function decrypt(bytes: Buffer, key: Buffer | undefined): Buffer {
  if (!key) throw new DataxError('CONFIG', 'the run is encrypted, and DATAX_CLUSTER_KEY is not set');
  try {
    const decipher = createDecipheriv(CIPHER, key, bytes.subarray(0, NONCE_BYTES), {
      authTagLength: TAG_BYTES,
    });
    decipher.setAuthTag(bytes.subarray(-TAG_BYTES));
    return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]);
  } catch {
    throw new DataxError('CONFIG', 'the run is encrypted with another DATAX_CLUSTER_KEY');
  }
}
