import { createHash } from 'node:crypto';
import { linkSync, mkdirSync, readFileSync, rmSync, writeFileSync, existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { DataxError, messageOf, type Logger } from 'datax-ts/plugin';
import { newOwner, seal, stateFolder, unseal } from 'datax-ts/files';
import { portOf, type FtpOptions } from './options.js';

/** Throws unless the key is one that the job names or, if it names none, the first that this server showed. */
export function checkHostKey(key: Buffer, options: FtpOptions, log: Logger): void {
  const shown = `SHA256:${createHash('sha256').update(key).digest('base64').replace(/=+$/, '')}`;
  const changed = (known: string, remedy: string): DataxError =>
    new DataxError(
      'CONNECT',
      `the server's host key is ${shown}, not ${known}. This may be another server, so the login was not sent. If its administrator confirms the key, ${remedy}`,
    );
  if (options.hostKey) {
    if (options.hostKey.includes(shown)) return;
    throw changed(options.hostKey.join(' or '), 'put it in hostKey');
  }
  const name = `${encodeURIComponent(options.host.toLowerCase())}_${portOf(options)}`;
  const path = join(stateFolder(), 'host-keys', name);
  if (!existsSync(path) && remember(path, shown))
    log.warn(`The host key of ${options.host} is new here, and is trusted from now on: ${shown}`);
  const known = unseal<{ fingerprint: string }>(readFileSync(path, 'utf8'), path).at(0)?.fingerprint;
  if (known !== shown) throw changed(known ?? 'that in a damaged file', `remove ${path}`);
}

/** False if another process was first. */
function remember(path: string, fingerprint: string): boolean {
  const draft = `${path}.${newOwner()}`;
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writeFileSync(draft, seal({ fingerprint }), { flush: true });
    linkSync(draft, path);
    return true;
  } catch (error) {
    if (existsSync(path)) return false;
    const advice = `Set DATAX_STATE_DIR, or hostKey, which this server shows as ${fingerprint}`;
    throw new DataxError('STATE', `cannot remember the host key: ${messageOf(error)}. ${advice}`);
  } finally {
    if (existsSync(draft)) rmSync(draft);
  }
}
