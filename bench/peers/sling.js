import { join } from 'node:path';
import { cachedInstall } from '../../test/support/servers/cache.js';
import { runProgram } from '../../test/support/servers/programs.js';
import { freePort } from '../../test/support/servers/start.js';
import { measure } from '../measure.js';
import { urlOf } from '../postgresql/client-pipes.js';

// The last release whose package holds the program. Later ones download it at their first run.
const VERSION = '1.4.11';
const PROGRAM = {
  title: 'Sling',
  advice: 'its rows need pip, on Linux for x64',
  async findOrInstall() {
    const folder = await cachedInstall(`sling-${VERSION}`, async (target) => {
      console.error('Installing Sling into .cache/ with pip...');
      await runProgram('pip', ['install', '--no-deps', '--target', target, `sling-linux-amd64==${VERSION}`]);
    });
    return join(folder, 'sling_linux_amd64/bin/sling-linux-amd64');
  },
};

export const SLING = {
  against: 'Sling',
  runs: 1,
  note: `Sling ${VERSION} inserts straight into the target table, in one stream. It is run once.`,
};

function connection(db) {
  const isPostgresql = db.server.flavor === 'postgresql';
  return {
    url: isPostgresql ? `${urlOf(db)}?sslmode=disable` : urlOf(db).replace('mysql:', 'mariadb:'),
    table: `${isPostgresql ? 'public' : db.name}.orders`,
  };
}

export async function copyWithSling({ stage, source, target }) {
  const program = await stage.install(PROGRAM);
  const [from, to] = [source, target].map(connection);
  const flags = {
    'src-conn': from.url,
    'src-stream': from.table,
    'tgt-conn': to.url,
    'tgt-object': to.table,
  };
  const words = Object.entries({ ...flags, mode: 'truncate' }).flatMap(([key, value]) => [`--${key}`, value]);
  return measure([[program, 'run', ...words]], {
    SLING_HOME_DIR: stage.freshFolder('sling'),
    SLING_DIRECT_INSERT: 'true',
    SLING_LOADED_AT_COLUMN: 'false',
    SLING_DISABLE_TELEMETRY: 'true',
    // A closed port keeps anything else, such as a check for updates, on this machine.
    HTTPS_PROXY: `http://127.0.0.1:${await freePort()}`,
    NO_PROXY: undefined,
    no_proxy: undefined,
  });
}
