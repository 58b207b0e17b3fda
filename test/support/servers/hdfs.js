import { mkdirSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { once } from 'node:events';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { QUICK_JAVA } from './maven.js';
import { createScratchSpace } from './scratch-space.js';
import { freePort } from './start.js';

const CLUSTER = fileURLToPath(new URL('../hadoop/Cluster.java', import.meta.url));
const DATA_NODE = 'org.apache.hadoop.hdfs.server.datanode.DataNode';
const QUICK_START = [...QUICK_JAVA, '-Xmn256m'];
const LOG_SETTINGS = `log4j.rootLogger=ERROR,out
log4j.appender.out=org.apache.log4j.ConsoleAppender
log4j.appender.out.layout=org.apache.log4j.SimpleLayout
`;

/**
 * Starts the name service `test` on loopback: two NameNodes, of which the first is active, a DataNode and HttpFS.
 * `security` is from startKdc. It turns on Kerberos and TLS.
 */
export async function startHdfs(classpath, options) {
  for (let tries = 1; ; tries++) {
    try {
      return await startOnFreePorts(classpath, options);
    } catch (error) {
      // Another process may take a port while the JVM starts.
      if (tries === 3 || !error.message.includes('BindException')) throw error;
    }
  }
}

async function startOnFreePorts(classpath, { security, settings, javaArgs = QUICK_START } = {}) {
  const space = createScratchSpace('hdfs');
  const { folder } = space;
  const ports = new Set();
  while (ports.size < 7) ports.add(await freePort());
  const [controlPort, httpfsPort, dataNodePort, ...rest] = ports;
  const [rpcPorts, webPorts] = [rest.slice(0, 2), rest.slice(2)];
  const host = security ? 'localhost' : '127.0.0.1';
  const web = security ? 'https' : 'http';
  const hadoopConfig = {
    'dfs.nameservices': 'test',
    'dfs.ha.namenodes.test': 'nn0,nn1',
    ...(security && { 'dfs.http.policy': 'HTTPS_ONLY' }),
  };
  for (const index of [0, 1]) {
    hadoopConfig[`dfs.namenode.rpc-address.test.nn${index}`] = `${host}:${rpcPorts[index]}`;
    hadoopConfig[`dfs.namenode.${web}-address.test.nn${index}`] = `${host}:${webPorts[index]}`;
  }
  const site = {
    ...hadoopConfig,
    'fs.defaultFS': 'hdfs://test',
    'hadoop.tmp.dir': folder,
    'hadoop.security.group.mapping': 'org.apache.hadoop.security.NullGroupsMapping',
    'dfs.client.failover.proxy.provider.test':
      'org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider',
    'dfs.client.failover.sleep.base.millis': 50,
    'dfs.client.block.write.locateFollowingBlock.initial.delay.ms': 10,
    'dfs.client.block.write.locateFollowingBlock.retries': 12,
    'dfs.client.retry.window.base': 50,
    'dfs.namenode.shared.edits.dir': `file://${folder}/edits`,
    'dfs.namenode.edits.noeditlogchannelflush': true,
    'dfs.namenode.resource.du.reserved': 0,
    'dfs.namenode.fs-limits.min-block-size': 0,
    'dfs.datanode.hostname': host,
    'dfs.datanode.address': '127.0.0.1:0',
    'dfs.datanode.ipc.address': '127.0.0.1:0',
    [`dfs.datanode.${web}.address`]: `127.0.0.1:${dataNodePort}`,
    'hadoop.security.key.provider.path': `jceks://file${folder}/keys.jceks`,
    'dfs.replication': 1,
    'dfs.blocksize': 4 << 20,
    'dfs.heartbeat.interval': 1,
    'dfs.ls.limit': 50,
    'dfs.webhdfs.rest-csrf.enabled': true,
    'dfs.webhdfs.rest-csrf.browser-useragents-regex': '.*',
    ...security?.site,
    ...settings,
  };
  const files = {
    'core-site.xml': site,
    'hdfs-site.xml': site,
    'httpfs-site.xml': {
      'httpfs.http.hostname': '127.0.0.1',
      'httpfs.http.port': httpfsPort,
      // In one JVM these replace the NameNodes' own rules.
      [`httpfs.proxyuser.${security?.user ?? userInfo().username}.hosts`]: '*',
      [`httpfs.proxyuser.${security?.user ?? userInfo().username}.users`]: '*',
      ...security?.httpfs,
      ...settings,
    },
    'ssl-server.xml': security?.tls ?? {},
  };
  for (const name of ['hdfs', 'datanode', 'static'])
    mkdirSync(join(folder, 'webapps', name), { recursive: true });
  for (const [name, values] of Object.entries(files)) writeFileSync(join(folder, name), siteXml(values));
  for (const name of ['log4j.properties', 'httpfs-log4j.properties'])
    writeFileSync(join(folder, name), LOG_SETTINGS);
  writeFileSync(join(folder, 'httpfs-signature.secret'), 'only for tests');

  const server = space.start('java', [
    ...['-Xmx1g', '-XX:+UseSerialGC', '--add-opens=java.base/java.lang=ALL-UNNAMED', ...javaArgs],
    ...(security?.javaArgs ?? []),
    ...['home', 'config', 'log', 'temp'].map((kind) => `-Dhttpfs.${kind}.dir=${folder}`),
    ...['-cp', `${folder}:${classpath}`, CLUSTER, String(controlPort)],
  ]);
  let hasExited = false;
  server.exited.then(() => (hasExited = true));
  while (!(server.log().includes('HDFS is up') && (await isListening(httpfsPort)))) {
    if (hasExited)
      await space.remove().then(() => Promise.reject(new Error(`HDFS did not start:\n${server.log()}`)));
    await sleep(100);
  }

  async function command(name, argument, body) {
    const url = `http://127.0.0.1:${controlPort}/${name}?${encodeURIComponent(argument)}`;
    if (!(await fetch(url, { method: 'POST', body })).ok)
      throw new Error(`${name} failed:\n${server.log().slice(-3000)}`);
  }
  const others = [];
  /** A second DataNode, in a process of its own. Returns the function that sends it a signal. */
  async function startDataNode() {
    const own = createScratchSpace('datanode');
    others.push(own);
    const keys = { 'hadoop.tmp.dir': own.folder, 'dfs.datanode.http.address': '127.0.0.1:0' };
    const dataNode = own.start('java', [
      ...['-Xmx512m', '-XX:+UseSerialGC', ...javaArgs, '-cp', `${folder}:${classpath}`, DATA_NODE],
      ...Object.entries(keys).flatMap(([key, value]) => ['-D', `${key}=${value}`]),
    ]);
    const failed = dataNode.exited.then(() => new Error(`The DataNode did not start:\n${dataNode.log()}`));
    const error = await Promise.race([command('await-data-nodes', 2), failed]);
    if (error) throw error;
    return dataNode.kill;
  }

  const scheme = security ? 'swebhdfs' : 'webhdfs';
  return {
    hadoopConfig,
    /** The name service without its web addresses, and the first NameNode alone. */
    rpcConfig: Object.fromEntries(Object.entries(hadoopConfig).filter(([key]) => !key.includes('http'))),
    rpc: `hdfs://${host}:${rpcPorts[0]}`,
    rpcPorts,
    /** It has the cluster's settings, and the first DataNode's blocks. */
    folder,
    command,
    startDataNode,
    port: webPorts[0],
    httpfsPort,
    dataNodePort,
    webhdfs: `${scheme}://${host}:${webPorts[0]}`,
    httpfs: `${scheme}://${host}:${httpfsPort}`,
    log: server.log,
    /** Makes that NameNode the active one, or none with -1. */
    activate: (index) => command('activate', index),
    /** Has Hadoop's own client start a file. Returns the function that adds to it and closes it. */
    async startWriting(path, text) {
      await command('open', path, text);
      return (more) => command('close', '', more);
    },
    stop: () => Promise.all([space, ...others].map((each) => each.remove())),
  };
}

function siteXml(values) {
  const properties = Object.entries(values).map(
    ([name, value]) => `<property><name>${name}</name><value>${value}</value></property>`,
  );
  return `<configuration>\n${properties.join('\n')}\n</configuration>\n`;
}

async function isListening(port) {
  const socket = connect(port, '127.0.0.1');
  const outcome = await once(socket, 'connect').then(
    () => true,
    () => false,
  );
  socket.destroy();
  return outcome;
}
