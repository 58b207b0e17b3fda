import { installation } from '../../test/support/servers/installations.js';
import { measureAll } from '../measure.js';
import { mysqlClient } from '../mysql/client.js';

export const copyFromMysqlClient = (table) => `copy ${table} from stdin (null 'NULL')`;

export function urlOf({ server: { flavor, username, password, port }, name }) {
  return `${flavor === 'postgresql' ? flavor : 'mysql'}://${username}:${password}@127.0.0.1:${port}/${name}`;
}

export async function psql(db, sql) {
  const { client } = await installation('postgresql');
  return [client, '--no-psqlrc', '--set=ON_ERROR_STOP=1', '-c', sql, urlOf(db)];
}

export async function pipeFromMysql({ source, target, halves }, sql = copyFromMysqlClient('orders')) {
  const { command, env } = await mysqlClient(source);
  const load = await psql(target, sql);
  return measureAll(
    halves.map((half) => [command(`select * from orders where ${half}`), load]),
    env,
  );
}

export async function pipeFromPostgresql({ source, target, halves }) {
  const load = await psql(target, 'copy orders from stdin');
  const dumps = await Promise.all(
    halves.map((half) => psql(source, `copy (select * from orders where ${half}) to stdout`)),
  );
  return measureAll(dumps.map((dump) => [dump, load]));
}
