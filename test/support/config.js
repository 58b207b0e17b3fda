import { folderWith } from '../files/helpers.js';

const CLOCK = new URL('../fixtures/clock.js', import.meta.url);

/** The environment of a command whose config folder has these connections and further files. */
export const configWith = (connections, files) => ({
  DATAX_CONFIG: folderWith({ 'connections.json': JSON.stringify(connections), ...files }),
});

/** The environment of a command that starts at this time. */
export const clockAt = (time) => ({ CLOCK: time, NODE_OPTIONS: `--import=${CLOCK}`, TZ: 'UTC' });

/** The connection to a database on one of the test servers. */
export function connectionTo(db) {
  const { username, password } = db.reader().parameter;
  return { url: db.url, username, password };
}

export const named = (name, connection, parameter) => ({ name, parameter: { connection, ...parameter } });
