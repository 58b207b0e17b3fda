import { installation } from '../../test/support/servers/installations.js';
import { measureAll } from '../measure.js';
import { clientCommand, keyRanges } from '../mysql/client-pipe.js';

export function urlOf({ server: { flavor, username, password, port }, name }) {
  return `${flavor === 'postgresql' ? flavor : 'mysql'}://${username}:${password}@127.0.0.1:${port}/${name}`;
}

async function psql(db, sql) {
  return [
    (await installation('postgresql')).client,
    '--no-psqlrc',
    '--set=ON_ERROR_STOP=1',
    '-c',
    sql,
    urlOf(db),
  ];
}

export async function pipeFromMysql(source, target, rows) {
  const { command, env } = await clientCommand(source);
  const load = await psql(target, "copy orders from stdin (null 'NULL')");
  return measureAll(
    keyRanges(rows).map((select) => [[...command, '-B', '-N', '--quick', '-e', select], load]),
    env,
  );
}

export async function pipeFromPostgresql(source, target, rows) {
  const load = await psql(target, 'copy orders from stdin');
  const dumps = await Promise.all(
    keyRanges(rows).map((select) => psql(source, `copy (${select}) to stdout`)),
  );
  return measureAll(dumps.map((dump) => [dump, load]));
}
