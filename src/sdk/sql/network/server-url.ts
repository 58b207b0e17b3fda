import { DataxError } from '../../plugin/index.js';
import { refuseUrl, type Login } from '../jdbc-url.js';
import { percentDecode, UrlOptions } from '../url-options.js';

/** One server, and the account on it. */
export interface ServerAddress {
  host: string;
  port: number;
  /** `host:port`, for messages. */
  address: string;
  database?: string;
  user: string;
  password: string;
}

interface UrlScheme {
  /** Matches what comes before `://`. */
  prefix: RegExp;
  name: string;
  defaultPort: number;
}

const SERVER_URL = /^([^/]*):\/\/(?:([^/?]*)@)?([^/?]*)(?:\/([^?]*))?(?:\?(.*))?$/s;
const HOST = /^(?:\[([\da-f:.]+)\]|([\w.-]*))(?::(\d{1,5}))?$/i;

/** The servers that a JDBC URL names, in the order to try them, each with what `readOptions` made of its query. */
export function parseServerUrl<T>(
  url: string,
  { prefix, name, defaultPort }: UrlScheme,
  login: Login,
  readOptions: (options: UrlOptions) => T,
): (ServerAddress & T)[] {
  const [, scheme = '', userInfo, hosts, database, query = ''] = SERVER_URL.exec(url.trim()) ?? [];
  if (!prefix.test(scheme)) refuseUrl(url, `it must look like jdbc:${name}://host:${defaultPort}/database`);
  // Before the options, for what is taken for one in a broken URL may be part of a password.
  const servers = hosts.split(',').map((entry) => {
    const [, ipv6, hostName, digits] =
      HOST.exec(entry.trim()) ?? refuseUrl(url, 'its host or port is not valid');
    const port = Number(digits ?? defaultPort);
    if (port < 1 || port > 65535) refuseUrl(url, 'its port is not valid');
    const host = ipv6 ?? (hostName || 'localhost');
    return { host, port, address: `${ipv6 ? `[${host}]` : host}:${port}` };
  });
  if (userInfo !== undefined && `${database}${query}`.includes('@'))
    refuseUrl(url, 'its login has no clear end. Write every other @ as %40');
  if (/;\w*=/.test(database ?? '')) refuseUrl(url, 'its options must follow a ?, with & between them');
  const options = new UrlOptions(query);
  const [urlUser, ...urlPassword] = userInfo?.split(':').map(percentDecode) ?? [];
  const optionUser = options.text('user');
  const optionPassword = options.text('password');
  const user = login.username ?? optionUser ?? urlUser;
  if (user === undefined) throw new DataxError('CONFIG', 'username is missing or blank');
  if (login.password?.startsWith('addax:enc:'))
    throw new DataxError(
      'CONFIG',
      "Addax's encrypted passwords are not supported. Use ${env:NAME} or ${file:PATH}",
    );
  const shared = {
    ...readOptions(options),
    database: database ? percentDecode(database) : undefined,
    user,
    password: login.password || (optionPassword ?? urlPassword.join(':')),
  };

  return servers.map((server) => ({ ...shared, ...server }));
}
