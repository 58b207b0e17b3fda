import { setTimeout as sleep } from 'node:timers/promises';

const PAUSE_MS = 15;
const SQLITE_BUSY = /^SQLITE_(BUSY|FULL|IOERR|PROTOCOL)/;
const SERVER_GONE = /ECONN|EPIPE|ETIMEDOUT|CONNECTION_(LOST|KILLED)|SHUTDOWN|INTERRUPTED|^57P0|^undefined$/;

/** What `poll` reads of a table with these rows. */
export function totalsOf(rows) {
  const sum = (name) => rows.reduce((total, row) => total + Number(row[name]), 0);
  return [rows.length, sum('id'), sum('step')].join(':');
}

/**
 * A client that reads the table's totals again and again: on their own, and twice in a repeatable-read transaction
 * whose snapshot is older than both reads. `stop` gives its count of `reads`, and the `complaint` if it has seen anything
 * but the `before` totals and then the `after` ones.
 */
export function poll(store, { before, after, snapshotMs, mayLoseServer, mayBeAltered }) {
  const { watched, anchor, beginSnapshot, holdsSnapshots, restMs = PAUSE_MS } = store.polling;
  const stopped = new AbortController();
  const pause = (ms) => sleep(ms, undefined, { signal: stopped.signal }).catch(() => {});
  let reads = 0;
  let hasSeenNew = false;

  async function read({ query }) {
    const [cells] = await query(
      `select count(*), coalesce(sum(id), 0), coalesce(sum(step), 0) from ${watched}`,
    );
    const totals = cells.join(':');
    reads++;
    if (totals === after) hasSeenNew = true;
    else if (totals !== before) throw new Sighting(`saw ${totals}`);
    else if (hasSeenNew) throw new Sighting('saw the old rows after the new ones');
    return totals;
  }

  async function readInSnapshot(connection) {
    await connection.run(...beginSnapshot);
    await connection.query(`select count(*) from ${anchor}`);
    await pause(snapshotMs);
    const first = await read(connection);
    await pause(PAUSE_MS);
    if ((await read(connection)) !== first) throw new Sighting('saw both in one transaction');
    await connection.run('commit');
  }

  async function readUntilStopped(connection) {
    while (!stopped.signal.aborted) {
      await read(connection);
      if (holdsSnapshots) await readInSnapshot(connection);
      await pause(restMs);
    }
  }

  const isExplained = ({ code }) =>
    SQLITE_BUSY.test(code) ||
    (mayLoseServer && SERVER_GONE.test(code)) ||
    (mayBeAltered && code === 'ER_TABLE_DEF_CHANGED');
  async function keepReading() {
    while (!stopped.signal.aborted) {
      try {
        await store.connected(readUntilStopped);
      } catch (error) {
        if (error instanceof Sighting) return error.message;
        if (!isExplained(error)) return `got the error ${error.code}: ${error.message}`;
        await pause(PAUSE_MS);
      }
    }
    return undefined;
  }

  const reading = keepReading();
  return {
    async stop() {
      stopped.abort();
      const complaint = await reading;
      return { reads, complaint };
    },
  };
}

class Sighting extends Error {}
