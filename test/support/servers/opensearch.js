import { chownSync, cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { condaInstall } from './conda.js';
import { isRoot, requireProgram } from './programs.js';
import { createScratchSpace } from './scratch-space.js';
import { NOBODY } from './start-postgresql.js';

/** For `orSkip`, and for the benchmark's `install`. */
export const OPENSEARCH = {
  title: 'OpenSearch',
  advice: 'install a JDK (17 to 21) and micromamba',
  async findOrInstall() {
    requireProgram('java');
    return join(await condaInstall('opensearch-2', ['--no-deps', 'opensearch=2.19']), 'libexec/opensearch');
  },
};

const PARTS = ['lib', 'modules/transport-netty4', 'modules/mapper-extras'];
const QUICK_START = [
  '-XX:TieredStopAtLevel=1',
  '-XX:+UnlockDiagnosticVMOptions',
  '-XX:-BytecodeVerificationRemote',
  '-Xmx512m',
];
const LOG_SETTINGS = `appender.out.type=Console
appender.out.name=out
appender.out.layout.type=PatternLayout
appender.out.layout.pattern=%m%n
rootLogger.level=warn
rootLogger.appenderRef.out.ref=out
logger.http.name=org.opensearch.http
logger.http.level=info
logger.gateway.name=org.opensearch.gateway
logger.gateway.level=info
`;

/** A throw-away node on loopback. It has no login and no TLS, since conda-forge's build lacks the security plugin. */
export async function startOpenSearch(installation, { javaArgs = QUICK_START } = {}) {
  const space = createScratchSpace('opensearch');
  const { folder } = space;
  for (const name of ['config', 'plugins', 'bin']) mkdirSync(join(folder, name));
  // OpenSearch refuses to run as root, and another user may not reach the checkout.
  for (const part of PARTS) cpSync(join(installation, part), join(folder, part), { recursive: true });
  if (isRoot) for (const path of [folder, join(folder, 'config')]) chownSync(path, NOBODY.uid, NOBODY.gid);
  writeFileSync(join(folder, 'config/log4j2.properties'), LOG_SETTINGS);
  const settings = {
    'network.host': '127.0.0.1',
    'http.port': 0,
    'transport.port': 0,
    'discovery.type': 'single-node',
    'cluster.routing.allocation.disk.threshold_enabled': false,
  };
  const server = space.start(
    'java',
    [
      ...javaArgs,
      '-XX:+UseSerialGC',
      '-Djava.security.manager=allow',
      '-Djava.locale.providers=SPI,COMPAT',
      '-Dlog4j2.disable.jmx=true',
      `-Djava.io.tmpdir=${folder}`,
      `-Dopensearch.path.home=${folder}`,
      `-Dopensearch.path.conf=${folder}/config`,
      '-Dopensearch.distribution.type=tar',
      ...['-cp', join(folder, 'lib/*'), 'org.opensearch.bootstrap.OpenSearch'],
      ...Object.entries(settings).map(([name, value]) => `-E${name}=${value}`),
    ],
    {},
    isRoot ? NOBODY : {},
  );
  const isReady = Promise.all([server.logged('publish_address'), server.logged('into cluster_state')]);
  if (!Array.isArray(await Promise.race([isReady, server.exited]))) {
    await space.remove();
    throw new Error(`OpenSearch did not start:\n${server.log().slice(-3000)}`);
  }
  const port = Number(/publish_address \{127\.0\.0\.1:(\d+)/.exec(server.log())[1]);
  return { port, url: `http://127.0.0.1:${port}`, stop: space.remove };
}
