import { CLICKHOUSE, startClickHouse } from '../test/support/servers/clickhouse.js';
import { isFtpAvailable, startFtp } from '../test/support/servers/ftp.js';
import { HADOOP, hadoopClasspath } from '../test/support/servers/hadoop-jars.js';
import { startHdfs } from '../test/support/servers/hdfs.js';
import { isAvailable, orSkip } from '../test/support/servers/installations.js';
import { KAFKA, startKafka } from '../test/support/servers/kafka.js';
import { MONGODB, startMongodb } from '../test/support/servers/mongodb.js';
import { OPENSEARCH, startOpenSearch } from '../test/support/servers/opensearch.js';
import { isS3Available, startS3 } from '../test/support/servers/s3.js';
import { startServer } from '../test/support/servers/start.js';
import { startPagedApi } from './stores/http.js';

// Each commit reaches the operating system, so it outlives the server's process without the cost of a sync.
const MYSQL_ARGS = [
  '--innodb-flush-log-at-trx-commit=2',
  '--innodb-buffer-pool-size=64M',
  '--skip-log-bin',
  '--performance-schema=OFF',
  '--max-connections=500',
  '--max-connect-errors=1000000',
  '--local-infile=ON',
];
const DATABASE_ARGS = {
  mariadb: MYSQL_ARGS,
  mysql: MYSQL_ARGS,
  postgresql: ['--fsync=off', '--max_connections=300'],
};

export const FTP_SERVERS = ['vsftpd', 'proftpd', 'proftpd-tls'];

async function start(name) {
  if (name in DATABASE_ARGS)
    return (await isAvailable(name)) && startServer(name, { args: DATABASE_ARGS[name] });
  if (name === 'clickhouse') {
    const launch = await orSkip(CLICKHOUSE, CLICKHOUSE.findOrInstall);
    return launch && startClickHouse(launch);
  }
  if (name.startsWith('mongodb')) {
    const program = await orSkip(MONGODB, MONGODB.findOrInstall);
    return program && startMongodb(program, { isLone: name === 'mongodb-lone' });
  }
  if (name === 'opensearch') {
    const installation = await orSkip(OPENSEARCH, OPENSEARCH.findOrInstall);
    return installation && startOpenSearch(installation);
  }
  if (name === 'http') return startPagedApi();
  if (name === 'kafka') {
    const jars = await orSkip(KAFKA, KAFKA.findOrInstall);
    return jars && startKafka(jars);
  }
  if (name === 's3') return (await isS3Available()) && startS3();
  if (name !== 'hdfs') return (await isFtpAvailable()) && startFtp(name);
  const classpath = await orSkip(HADOOP, hadoopClasspath);
  return classpath && startHdfs(classpath);
}

/** Starts each of these servers once. One that cannot be installed is left out, after a line of advice. */
export async function startServers(names) {
  const started = await Promise.all([...new Set(names)].map(async (name) => [name, await start(name)]));
  return Object.fromEntries(started.filter(([, server]) => server));
}
