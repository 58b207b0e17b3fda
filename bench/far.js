import { openFarProxy } from '../test/support/far-proxy.js';

export const ROUND_TRIP_MS = 20;

/** The fixture of a proxy's port, through which a database is so far away. Without a round trip, there is no proxy. */
export async function portOf(stage, { server }, roundTripMs) {
  if (roundTripMs === undefined) return undefined;
  const { port, close } = await openFarProxy(server, roundTripMs);
  stage.onClose(close);
  return port;
}

/** The ports for a job's reader and writer. */
export const portsOf = ({ stage, source, target }, roundTripMs) =>
  Promise.all([source, target].map((db) => stage.use(portOf, db, roundTripMs)));
