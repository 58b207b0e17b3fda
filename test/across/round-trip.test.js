import { expect, inject, test } from 'vitest';
import { job, runDatax } from '../support/datax.js';
import { awkwardRows, NAMES, normalize } from './awkward-table.js';
import { stores } from './stores.js';

const ZONES = ['America/Denver', 'Asia/Shanghai', 'UTC', 'Australia/Lord_Howe', 'America/New_York'];
const STORES = Object.entries(stores(inject('servers')));
const ROWS = awkwardRows(120);

const normalized = (rows) => rows.map((row) => row.map((value, index) => normalize(NAMES[index], value)));

// Five zones over six stores: every store meets every zone, on both sides.
const PAIRS = STORES.flatMap((home) => STORES.map((away) => [home, away]));

for (const [index, [[homeName, makeHome], [awayName, makeAway]]] of PAIRS.entries()) {
  const TZ = ZONES[index % ZONES.length];
  test.skipIf(!makeHome || !makeAway)(
    `awkward values go from ${homeName} to ${awayName} and back, under TZ=${TZ}`,
    async () => {
      const [home, away] = [await makeHome(TZ), await makeAway(TZ)];
      async function move(reader, writer) {
        const verify = writer.name === 'txtfilewriter' ? undefined : 'checksum';
        // Text holds an instant only in a known zone.
        const common = { column: { timeZone: [homeName, awayName].includes('CSV') ? TZ : undefined } };
        const { code, output } = await runDatax(
          job({ reader, writer, common, setting: { errorLimit: { record: 0 }, verify } }),
          { env: { TZ } },
        );
        expect(code, output).toBe(0);
      }
      await home.fill('src', ROWS);
      await home.create('back');
      await away.create('given');

      // Once into a table that exists, and once into one that createTable makes.
      await move(home.reader('src'), away.writer('given'));
      expect(normalized(await away.rows('given'))).toEqual(normalized(ROWS));
      await move(home.reader('src'), away.writer('made'));
      await move(away.reader('made'), home.writer('back'));
      expect(normalized(await home.rows('back'))).toEqual(normalized(ROWS));
    },
  );
}
