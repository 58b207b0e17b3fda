// Where the brokers are, and what the Java client's `properties` mean here.

import { readFileSync } from 'node:fs';
import type { ConnectionOptions } from 'node:tls';
import { DataxError, messageOf, type Place } from 'datax-ts/plugin';

export interface ClusterOptions {
  brokerList: string;
  topic: string;
  username?: string;
  password?: string;
  properties?: Record<string, string | number | boolean | null>;
}

export interface Address {
  host: string;
  port: number;
}

export const labelOf = ({ host, port }: Address): string =>
  `${host.includes(':') ? `[${host}]` : host}:${port}`;

export interface Login {
  mechanism: string;
  username: string;
  password: string;
}

export interface Settings {
  brokers: Address[];
  clientId: string;
  timeoutMs: number;
  tls?: ConnectionOptions;
  login?: Login;
}

const BROKER_URL = /^(kafkas?):\/\/([^/?]*)\/?(?:\?(.*))?$/is;
const BROKER = /^(?:[A-Z_]+:\/\/)?(?:\[([\da-fA-F:.]+)\]|([\w.-]+))(?::(\d{1,5}))?$/;
const USUAL_PORT = 9092;
const JAAS_OPTION = /([\w.]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;"']+))/gs;
const CERTIFICATE = '-----BEGIN CERTIFICATE-----';

/** These tune the Java client, or ask for a safety that is always given here. None decides which rows arrive. */
const WITHOUT_EFFECT = [
  /^(acks|retries|enable\.idempotence|batch\.size|linger\.ms|buffer\.memory|check\.crcs|client\.(rack|dns\.lookup))$/,
  /^(enable\.auto\.commit|auto\.commit\.interval\.ms|allow\.auto\.create\.topics|partition\.assignment\.strategy)$/,
  /^(session\.timeout|heartbeat\.interval|delivery\.timeout|default\.api\.timeout|connections\.max\.idle)\.ms$/,
  /^(max\.(poll|block|in\.flight|partition)|fetch|metadata|metrics?|reconnect|retry|socket|send|receive)\./,
  /^compression\.\w+\.level$/,
];

/** What to do instead of a setting that cannot be honoured. */
const ADVICE: [RegExp, string][] = [
  [
    /^group\./,
    'Offsets are kept with the rows in the target, and not in a group. "startAt" says where a first run begins',
  ],
  [/^partitioner\./, "Keys are spread as by Java's own partitioner"],
  [/^interceptor\./, "Java's classes cannot be loaded"],
];

/** The job's `properties`. Each that is asked for is ticked off, and `assertAllKnown` refuses the others. */
export class Properties {
  private readonly left = new Map<string, string>();

  constructor(given: Iterable<[string, string | number | boolean | null]>) {
    for (const [name, value] of given) if (value !== null) this.left.set(name, String(value).trim());
  }

  take(name: string): string | undefined {
    const value = this.left.get(name);
    this.left.delete(name);
    return value;
  }

  /** Gives the choice as it is spelt here. */
  oneOf<Choice extends string>(name: string, choices: readonly Choice[]): Choice | undefined {
    const value = this.take(name)?.toLowerCase();
    const choice = choices.find((one) => one.toLowerCase() === value);
    if (value === undefined || choice) return choice;
    return refuse(name, `can only be ${choices.join(' or ')} here`);
  }

  number(name: string): number | undefined {
    const value = this.take(name);
    if (value === undefined) return undefined;
    return /^[1-9]\d*$/.test(value) && Number(value) < 2 ** 31
      ? Number(value)
      : refuse(name, 'must be a whole number above 0');
  }

  /** Keys and values are bytes, as those two serializers leave them. */
  takeSerializers(kind: 'Serializer' | 'Deserializer'): void {
    const classes = ['String', 'ByteArray'].map(
      (type) => `org.apache.kafka.common.serialization.${type}${kind}`,
    );
    for (const part of ['key', 'value']) this.oneOf(`${part}.${kind.toLowerCase()}`, classes);
  }

  assertAllKnown(): void {
    for (const name of this.left.keys()) {
      if (WITHOUT_EFFECT.some((pattern) => pattern.test(name))) continue;
      const advice = ADVICE.find(([pattern]) => pattern.test(name))?.[1];
      const isSecurity = /^(ssl|sasl)\./.test(name);
      const problem = isSecurity
        ? 'is not supported, or does not go with this security.protocol'
        : 'is not supported';
      refuse(name, `${problem}. ${advice ? `${advice}. Remove it` : 'Check its name, or remove it'}`);
    }
  }
}

/** A value is never shown, since it may be a secret. */
function refuse(name: string, problem: string): never {
  throw new DataxError('CONFIG', `"${name}" in properties ${problem}`);
}

/** Gives the settings that reader and writer share, and the properties that are left. */
export function settingsOf(options: ClusterOptions): {
  settings: Settings;
  properties: Properties;
  place: Place;
} {
  const [, scheme, listed = options.brokerList, query] = BROKER_URL.exec(options.brokerList.trim()) ?? [];
  const properties = new Properties([
    ...new URLSearchParams(query),
    ...Object.entries(options.properties ?? {}),
  ]);
  const brokers = listed
    .split(',')
    .filter((broker) => broker.trim() !== '')
    .map(addressOf);
  if (brokers.length === 0) addressOf('');
  if ((properties.take('bootstrap.servers') ?? listed) !== listed)
    refuse('bootstrap.servers', 'differs from brokerList. Name the brokers there alone');
  if (!/^[\w.-]{1,249}$/.test(options.topic))
    throw new DataxError(
      'CONFIG',
      `topic must name one topic, in letters, digits and . _ -, unlike "${options.topic}"`,
    );

  const protocol = properties.oneOf('security.protocol', ['PLAINTEXT', 'SSL', 'SASL_PLAINTEXT', 'SASL_SSL']);
  const hasTlsScheme = scheme?.toLowerCase() === 'kafkas';
  if (hasTlsScheme && protocol?.endsWith('PLAINTEXT'))
    refuse('security.protocol', 'has no TLS, and the URL asks for it');
  const hasLogin = protocol?.startsWith('SASL') ?? Boolean(options.username);
  if (options.username && !hasLogin)
    refuse('security.protocol', 'takes no login, and the job has a username');
  const settings = {
    brokers,
    clientId: properties.take('client.id') ?? 'datax',
    timeoutMs: properties.number('request.timeout.ms') ?? 30_000,
    tls: hasTlsScheme || protocol?.endsWith('SSL') ? tlsOf(properties) : undefined,
    login: hasLogin ? loginOf(options, properties) : undefined,
  };
  return { settings, properties, place: { servers: brokers.map(labelOf).sort(), names: [options.topic] } };
}

function addressOf(broker: string): Address {
  const [, inBrackets, host = inBrackets, port = USUAL_PORT] = BROKER.exec(broker.trim()) ?? [];
  if (host && Number(port) > 0 && Number(port) < 1 << 16) return { host, port: Number(port) };
  throw new DataxError(
    'CONFIG',
    'brokerList must be like host:9092,other:9092 or kafka://host:9092, with no topic or login in it',
  );
}

function loginOf(options: ClusterOptions, properties: Properties): Login {
  const mechanism =
    properties.oneOf('sasl.mechanism', ['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512']) ?? 'PLAIN';
  const jaas = properties.take('sasl.jaas.config');
  if (jaas !== undefined && options.username)
    refuse('sasl.jaas.config', 'stands beside a username. Give only one of them');
  const entries = [...(jaas ?? '').matchAll(JAAS_OPTION)].map(
    ([, name, doubleQuoted, singleQuoted, bare]): [string, string] => [
      name,
      bare ?? (doubleQuoted ?? singleQuoted).replace(/\\(.)/gs, '$1'),
    ],
  );
  const { username, password, ...others } = jaas === undefined ? options : Object.fromEntries(entries);
  if (
    jaas !== undefined &&
    (!/^[\w.]+\.(Plain|Scram)LoginModule\s/.test(jaas) || Object.keys(others).length > 0)
  )
    refuse(
      'sasl.jaas.config',
      'must name PlainLoginModule or ScramLoginModule, with a username and a password alone',
    );
  if (!username || !password)
    throw new DataxError(
      'CONFIG',
      'a login needs a username and a password, as options or in sasl.jaas.config',
    );
  return { mechanism, username, password };
}

function tlsOf(properties: Properties): ConnectionOptions {
  const fileOf = (name: string): Buffer | undefined => {
    const path = properties.take(name);
    try {
      return path ? readFileSync(path) : undefined;
    } catch (error) {
      return refuse(name, `cannot be read: ${messageOf(error)}`);
    }
  };
  // A file's content tells its type.
  for (const name of ['truststore.type', 'truststore.password', 'keystore.type'])
    properties.take(`ssl.${name}`);
  const ca = properties.take('ssl.truststore.certificates') ?? fileOf('ssl.truststore.location');
  if (ca?.includes(CERTIFICATE) === false)
    throw new DataxError(
      'CONFIG',
      'the truststore must be PEM. "keytool -list -rfc -keystore FILE" prints a JKS or PKCS12 store as that',
    );
  const keystore = fileOf('ssl.keystore.location');
  const isPem = keystore?.includes(CERTIFICATE);
  const [storePassword, keyPassword] = ['keystore', 'key'].map((name) =>
    properties.take(`ssl.${name}.password`),
  );
  const checksName = properties.oneOf('ssl.endpoint.identification.algorithm', ['https', '']) !== '';
  const versions = [properties.take('ssl.enabled.protocols'), properties.take('ssl.protocol')];
  return {
    ca,
    key: properties.take('ssl.keystore.key') ?? (isPem ? keystore : undefined),
    cert: properties.take('ssl.keystore.certificate.chain') ?? (isPem ? keystore : undefined),
    pfx: isPem ? undefined : keystore,
    passphrase: isPem === false ? storePassword : keyPassword,
    minVersion: versions[0] === 'TLSv1.3' ? 'TLSv1.3' : 'TLSv1.2',
    ...(!checksName && { checkServerIdentity: () => undefined }),
  };
}
