import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { Kafka, logLevel } from 'kafkajs';
import { ACCOUNT } from './account.js';
import { mavenClasspath } from './maven.js';
import { runProgram } from './programs.js';
import { createScratchSpace } from './scratch-space.js';
import { freePort } from './start.js';

const POM = fileURLToPath(new URL('../kafka/pom.xml', import.meta.url));
const JAVA = ['-Xmx400m', '-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC'];
const CLUSTER_ID = 'AAAAAAAAAAAAAAAAAAAAAg';

/** For `orSkip`, and for the benchmark's `install`. */
export const KAFKA = {
  title: 'Kafka',
  advice: 'install a JDK (17 or later) and Maven',
  findOrInstall: () => mavenClasspath('kafka', POM),
};

/** A certificate for 127.0.0.1 alone, and a file that has its key too. */
async function makeCertificate(folder) {
  const words = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=broker';
  const files = '-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem';
  await runProgram('openssl', `${words} ${files}`.split(' '), { cwd: folder });
  const parts = ['key.pem', 'certificate.pem'].map((name) => readFileSync(join(folder, name)));
  writeFileSync(join(folder, 'keystore.pem'), Buffer.concat(parts));
}

function settingsOf({ id, port, securePort, mutualPort, controllerPort }) {
  const { username, password } = ACCOUNT;
  const security = 'org.apache.kafka.common.security';
  const listeners = `PLAINTEXT://127.0.0.1:${port},SASL_SSL://127.0.0.1:${securePort},SSL://127.0.0.1:${mutualPort}`;
  return {
    'process.roles': id === 1 ? 'broker,controller' : 'broker',
    'node.id': id,
    listeners: id === 1 ? `${listeners},CONTROLLER://127.0.0.1:${controllerPort}` : listeners,
    'listener.security.protocol.map': 'PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL,CONTROLLER:PLAINTEXT',
    'controller.listener.names': 'CONTROLLER',
    'controller.quorum.voters': `1@127.0.0.1:${controllerPort}`,
    'log.dirs': 'data',
    'sasl.enabled.mechanisms': 'PLAIN,SCRAM-SHA-256,SCRAM-SHA-512',
    'listener.name.sasl_ssl.plain.sasl.jaas.config': `${security}.plain.PlainLoginModule required user_${username}="${password}";`,
    'listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config': `${security}.scram.ScramLoginModule required;`,
    'listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config': `${security}.scram.ScramLoginModule required;`,
    'listener.name.ssl.ssl.client.auth': 'required',
    'ssl.keystore.type': 'PEM',
    'ssl.keystore.location': 'keystore.pem',
    'ssl.truststore.type': 'PEM',
    'ssl.truststore.location': 'certificate.pem',
    'offsets.topic.replication.factor': 1,
    'offsets.topic.num.partitions': 1,
    'transaction.state.log.replication.factor': 1,
    'transaction.state.log.min.isr': 1,
    'transaction.state.log.num.partitions': 1,
    'group.initial.rebalance.delay.ms': 0,
    'log.cleaner.dedupe.buffer.size': 1 << 23,
    'log.cleaner.backoff.ms': 300,
    'log.index.size.max.bytes': 1 << 18,
    'log.segment.delete.delay.ms': 0,
    'num.network.threads': 1,
    'num.io.threads': 2,
    // A broker that was killed may come back only once its session has ended.
    'broker.session.timeout.ms': 6000,
    'broker.heartbeat.interval.ms': 500,
  };
}

/**
 * A throw-away broker on loopback. `port` takes anyone, `securePort` demands TLS and the login, and `mutualPort` a client's
 * certificate. `kafka` and `admin` are kafkajs's. With `joins`, it is a second broker of that one's cluster.
 */
export async function startKafka(classpath, { joins } = {}) {
  const space = createScratchSpace('kafka');
  const [port, securePort, mutualPort, spare] = await Promise.all(Array.from({ length: 4 }, freePort));
  const node = {
    id: joins ? 2 : 1,
    port,
    securePort,
    mutualPort,
    controllerPort: joins?.controllerPort ?? spare,
  };
  const lines = Object.entries(settingsOf(node)).map((setting) => setting.join('='));
  writeFileSync(join(space.folder, 'server.properties'), lines.join('\n'));
  await makeCertificate(space.folder);
  const java = (...words) => space.start('java', [...JAVA, '-cp', classpath, ...words]);

  const logins = ['SCRAM-SHA-256', 'SCRAM-SHA-512'].flatMap((mechanism) => [
    '--add-scram',
    `${mechanism}=[name=${ACCOUNT.username},password=${ACCOUNT.password}]`,
  ]);
  const format = java(
    'kafka.tools.StorageTool',
    'format',
    '-t',
    CLUSTER_ID,
    '-c',
    'server.properties',
    ...(joins ? [] : logins),
  );
  if ((await format.exited) !== 0) throw new Error(`Kafka could not format its folder:\n${format.log()}`);

  const clientOf = (retry) =>
    new Kafka({
      brokers: [`127.0.0.1:${port}`],
      logLevel: logLevel.NOTHING,
      connectionTimeout: 30_000,
      retry,
    });

  /** The broker logs nothing, so it is asked until it lists itself. */
  async function serve() {
    const started = java('kafka.Kafka', 'server.properties');
    let hasExited = false;
    started.exited.then(() => (hasExited = true));
    for (; !hasExited; await sleep(200)) {
      const visitor = clientOf({ retries: 0 }).admin();
      const { brokers = [] } = await visitor
        .connect()
        .then(() => visitor.describeCluster())
        .catch(() => ({}));
      await visitor.disconnect();
      if (brokers.some(({ nodeId }) => nodeId === node.id)) return started;
    }
    throw new Error(`Kafka did not start:\n${started.log().slice(-3000)}`);
  }

  let server = await serve();
  const kafka = clientOf({ initialRetryTime: 30, maxRetryTime: 1000, retries: 30 });
  const admin = kafka.admin();
  await admin.connect();
  return {
    ...ACCOUNT,
    ...node,
    classpath,
    certificate: join(space.folder, 'certificate.pem'),
    keystore: join(space.folder, 'keystore.pem'),
    kafka,
    admin,
    /** Ends the broker, by default with SIGKILL, and starts it again on the same data and ports. */
    async restart(signal, whileDown) {
      server.kill(signal);
      await server.exited;
      await whileDown?.(join(space.folder, 'data'));
      server = await serve();
    },
    stop: () => admin.disconnect().finally(space.remove),
  };
}
