import { constants, createDecipheriv, createPrivateKey, privateDecrypt, type KeyObject } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { DataxError } from '../errors.js';
import { homePath } from '../home.js';
import { parseProperties } from './properties.js';
import { readFailureOf } from './source.js';

/** Throws if the bytes were not encrypted with this key. */
type Decipher = (encrypted: Buffer) => Buffer;

const GENERATIONS = ['current', 'last'];
const TRIPLE_DES_KEY_BYTES = 24;
const SHORTEST_RSA_PADDING = 8;

/** Finds the key of a version in DataX's `.secret.properties`. No error quotes the file. */
export function decipherFor(version: string): Decipher {
  const path = process.env.DATAX_SECRET_FILE || homePath('conf/.secret.properties');
  const properties = parseProperties(readKeyFile(path));
  const refusal = (problem: string): DataxError =>
    new DataxError('CONFIG', `job.setting.keyVersion is "${version}", but ${problem}`);
  const keyOfVersion = (versionName: string, keyName: string): [name: string, key: string] | undefined => {
    const generation = GENERATIONS.find((one) => properties.get(`${one}.${versionName}`)?.trim() === version);
    if (!generation) return undefined;
    const name = `${generation}.${keyName}`;
    const key = properties.get(name);
    if (!key?.trim()) throw refusal(`${name} is missing or blank in ${path}`);
    return [name, key];
  };

  const rsa = keyOfVersion('keyVersion', 'privateKey');
  if (rsa) {
    const key = toRsaKey(rsa[1]);
    if (!key) throw refusal(`${rsa[0]} in ${path} is not an RSA private key as Base64 of PKCS#8`);
    return (encrypted) => decryptRsa(encrypted, key);
  }
  const tripleDes = keyOfVersion('service.username', 'service.password');
  if (tripleDes) return (encrypted) => decryptTripleDes(encrypted, tripleDes[1]);
  throw refusal(`${path} has no such version as its current or last keyVersion or service.username`);
}

function readKeyFile(path: string): string {
  try {
    // The encoding that Java assumes, so that a password outside ASCII gives the same key.
    return readFileSync(path, 'latin1');
  } catch (error) {
    const problem = `job.setting.keyVersion needs the keys in ${path}: ${readFailureOf(error)}`;
    throw new DataxError('CONFIG', `${problem}. DATAX_SECRET_FILE can name another file`);
  }
}

function toRsaKey(base64: string): KeyObject | undefined {
  try {
    const key = createPrivateKey({ key: Buffer.from(base64, 'base64'), format: 'der', type: 'pkcs8' });
    return key.asymmetricKeyType === 'rsa' ? key : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Node 20 will not remove PKCS#1 v1.5 padding, since its timing helps whoever can submit many ciphertexts.
 * Only trusted jobs get here, so it is removed by hand: 0, 2, bytes that are not 0, then 0.
 */
function decryptRsa(encrypted: Buffer, key: KeyObject): Buffer {
  const block = privateDecrypt({ key, padding: constants.RSA_NO_PADDING }, encrypted);
  const paddingEnd = block.indexOf(0, 2);
  if (block.readUInt16BE(0) !== 2 || paddingEnd < 2 + SHORTEST_RSA_PADDING) throw new Error('bad padding');
  return block.subarray(paddingEnd + 1);
}

function decryptTripleDes(encrypted: Buffer, password: string): Buffer {
  const key = Buffer.alloc(TRIPLE_DES_KEY_BYTES, '0');
  Buffer.from(password).copy(key);
  const decipher = createDecipheriv('des-ede3-ecb', key, null);
  return Buffer.concat([decipher.update(encrypted), decipher.final()]);
}
