import ssh2, { type Client, type SFTPWrapper } from 'ssh2';
import { DataxError, type Logger } from 'datax-ts/plugin';
import { checkHostKey } from './host-key.js';
import { portOf, readOptionFile, type FtpOptions } from './options.js';
import { connectionFault, oneLine } from './session.js';

/** Connects, checks the host key, logs in and starts SFTP. */
export async function logIn(options: FtpOptions, log: Logger): Promise<[Client, SFTPWrapper]> {
  const { host, username, password, keyPass: passphrase, timeout } = options;
  const privateKey = privateKeyOf(options);
  const client = new ssh2.Client();
  let timer;
  try {
    return await new Promise((resolve, reject) => {
      if (timeout > 0) timer = setTimeout(() => reject(new Error(`no login within ${timeout} ms`)), timeout);
      client
        .on('error', (error) => reject(loginFault(error)))
        .on('close', () => reject(new Error('the server closed the connection')))
        .on('keyboard-interactive', (_name, _instructions, _language, prompts, answer) =>
          answer(prompts.map(({ echo }) => (echo ? '' : (password ?? '')))),
        )
        .on('ready', () =>
          client.setNoDelay(true).sftp((error, sftp) => {
            if (!error) resolve([client, sftp]);
            else
              reject(
                /subsystem/.test(error.message) ? new DataxError('CONNECT', 'the server has no SFTP') : error,
              );
          }),
        )
        .connect({
          host,
          port: portOf(options),
          username,
          privateKey,
          passphrase,
          password: password || undefined,
          tryKeyboard: Boolean(password),
          readyTimeout: 0,
          hostVerifier(key: Buffer): boolean {
            try {
              checkHostKey(key, options, log);
              return true;
            } catch (error) {
              reject(connectionFault(error));
              return false;
            }
          },
        });
    });
  } catch (error) {
    client.destroy();
    throw connectionFault(error);
  } finally {
    clearTimeout(timer);
  }
}

function privateKeyOf({ keyPath, keyPass }: FtpOptions): Buffer | undefined {
  if (!keyPath) return undefined;
  const bytes = readOptionFile('keyPath', keyPath);
  const key = ssh2.utils.parseKey(bytes, keyPass);
  if (!(key instanceof Error) && key.isPrivateKey()) return bytes;
  const reason = key instanceof Error ? oneLine(key.message) : 'it is a public key';
  throw new DataxError('CONFIG', `cannot use the key in ${keyPath}: ${reason}. Check keyPath and keyPass`);
}

function loginFault(error: Error & { level?: string }): Error {
  if (error.level === 'client-authentication')
    return new DataxError('CONNECT', 'the login was refused. Check username, and password or keyPath');
  return /no matching/.test(error.message) ? new DataxError('CONNECT', oneLine(error.message)) : error;
}
