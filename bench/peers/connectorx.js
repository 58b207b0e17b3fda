import { join } from 'node:path';
import { cachedInstall } from '../../test/support/servers/cache.js';
import { runProgram } from '../../test/support/servers/programs.js';
import { CHANNELS } from '../datax.js';
import { measure } from '../measure.js';
import { urlOf } from '../postgresql/client-pipes.js';

const VERSIONS = { connectorx: '0.4.6', pyarrow: '27.0.0' };
const PACKAGES = {
  title: 'ConnectorX',
  advice: 'its rows need python3 and pip',
  findOrInstall: () =>
    cachedInstall(`connectorx-${Object.values(VERSIONS).join('-')}`, async (target) => {
      console.error('Installing ConnectorX and pyarrow into .cache/ with pip...');
      const wanted = Object.entries(VERSIONS).map((parts) => parts.join('=='));
      await runProgram('python3', ['-m', 'pip', 'install', '--target', target, ...wanted]);
    }),
};

export const CONNECTORX = {
  against: 'ConnectorX and pyarrow',
  note:
    `ConnectorX ${VERSIONS.connectorx} reads ${CHANNELS} partitions of the key into one Arrow table in memory, which ` +
    `pyarrow ${VERSIONS.pyarrow} then writes under snappy. Only datax syncs its files to disk.`,
};

/** Measures copying the orders into one Parquet file in a folder. */
export async function copyWithConnectorx(stage, source, folder) {
  const program = join(import.meta.dirname, 'connectorx-program.py');
  const words = ['python3', program, urlOf(source), String(CHANNELS), join(folder, 'orders.parquet')];
  return measure([words], { PYTHONPATH: await stage.install(PACKAGES) });
}
