// Logging in by SASL PLAIN (RFC 4616) and SCRAM (RFC 5802).

import { createHash, createHmac, pbkdf2Sync, randomBytes } from 'node:crypto';
import { DataxError } from 'datax-ts/plugin';
import type { Login } from '../settings.js';
import { SASL_AUTHENTICATE, SASL_HANDSHAKE } from './apis.js';
import type { Connection } from './connection.js';

/** Kafka stores no password with fewer or more. */
const LEAST_ITERATIONS = 4096;
const MOST_ITERATIONS = 16_384;

export async function logIn(connection: Connection, login: Login, signal: AbortSignal): Promise<void> {
  const { mechanism, username, password } = login;
  const refuse = (reason: string): never => {
    throw new DataxError('CONNECT', `the login of ${username} at ${connection.label} has failed: ${reason}`);
  };
  const offer = await connection.call(SASL_HANDSHAKE, { mechanism }, { signal });
  if (offer.error !== 0)
    refuse(
      offer.mechanisms.length > 0
        ? `sasl.mechanism is ${mechanism}, and the broker takes ${offer.mechanisms.join(', ')}`
        : 'that listener takes no login. Check security.protocol',
    );

  async function exchange(text: string): Promise<string> {
    const answer = await connection.call(SASL_AUTHENTICATE, { token: Buffer.from(text) }, { signal });
    if (answer.error !== 0) refuse(answer.message || `Kafka error ${answer.error}`);
    if (answer.lifetimeMs > 0) connection.expiresAt = Date.now() + answer.lifetimeMs * 0.8;
    return answer.token.toString();
  }

  if (mechanism === 'PLAIN') await exchange(`\0${username}\0${password}`);
  else if (!(await scram(login, exchange))) refuse('the broker has not proved that it knows the password');
}

/** False if the other side is not what it claims. */
async function scram(
  { mechanism, username, password }: Login,
  exchange: (text: string) => Promise<string>,
): Promise<boolean> {
  const [digest, size] = mechanism === 'SCRAM-SHA-256' ? ['sha256', 32] : ['sha512', 64];
  const sign = (key: Buffer, text: string): Buffer => createHmac(digest, key).update(text).digest();
  const ownNonce = randomBytes(18).toString('hex');
  const first = `n=${username.replaceAll('=', '=3D').replaceAll(',', '=2C')},r=${ownNonce}`;
  const challenge = await exchange(`n,,${first}`);
  const [, nonce = '', salt, count] = /^r=([^,]+),s=([^,]+),i=(\d+)/.exec(challenge) ?? [];
  const iterations = Number(count);
  if (!nonce.startsWith(ownNonce) || iterations < LEAST_ITERATIONS || iterations > MOST_ITERATIONS)
    return false;

  const salted = pbkdf2Sync(password, Buffer.from(salt, 'base64'), iterations, size, digest);
  const clientKey = sign(salted, 'Client Key');
  const last = `c=biws,r=${nonce}`;
  const talk = `${first},${challenge},${last}`;
  const signature = sign(createHash(digest).update(clientKey).digest(), talk);
  const proof = Buffer.from(clientKey.map((byte, at) => byte ^ signature[at]));
  const verdict = await exchange(`${last},p=${proof.toString('base64')}`);
  return verdict.split(',')[0] === `v=${sign(sign(salted, 'Server Key'), talk).toString('base64')}`;
}
