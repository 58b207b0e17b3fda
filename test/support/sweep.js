import { afterEach, beforeEach, TestRunner } from 'vitest';

/** `npm run test:full` takes the whole of each sweep. `npm test` takes a part, and always the same. */
export const isFullRun = process.env.DATAX_TEST_FULL === '1';

/** Leaves the current test to the full run, unless it is chosen. */
export function sampledIf(isChosen) {
  TestRunner.getCurrentTest().context.skip(!isFullRun && !isChosen, 'left to npm run test:full');
}

/** For a costly test that is declared for each database: `npm test` takes it on these. */
export const sampledOn = ({ flavor }, ...chosen) => sampledIf(chosen.includes(flavor));

const passedOnMariadb = new Set();
const withoutServer = ({ fullName }) => fullName.replace(/MariaDB|MySQL( 8\.4)?/gi, '');

/**
 * For a suite that is declared for each database. The same plugins serve MariaDB and MySQL, so on MySQL `npm test`
 * takes only the suite's first test, and those that have not passed on MariaDB.
 */
export function sampleMysqlRepeats({ flavor }) {
  if (flavor === 'mariadb')
    afterEach(({ task }) => {
      if (task.result.state === 'pass') passedOnMariadb.add(withoutServer(task));
    });
  if (flavor === 'mysql')
    beforeEach(({ task }) =>
      sampledIf(task === task.suite.tasks[0] || !passedOnMariadb.has(withoutServer(task))),
    );
}

/** A count of rounds or rows, in `npm test` and in the full run. */
export const sampleSize = (usual, full) => (isFullRun ? full : usual);

/**
 * Calls `crashAt(step, round)` until it says that the job ended without a crash, and returns the last step that did
 * crash. Steps count from 1 and rounds from 0. `npm test` takes one step in `every`, beginning with `first`.
 */
export async function sweepSteps({ every, first = every }, crashAt) {
  const [start, stride] = isFullRun ? [1, 1] : [first, every];
  let round = 0;
  while (await crashAt(start + round * stride, round)) round++;
  return start + (round - 1) * stride;
}
