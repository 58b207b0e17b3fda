import { Driver } from './driver.js';
import type { DriverError } from './errors.js';
import type { Endpoint } from './jdbc-url.js';

/** What identifies a session on its server. */
export interface SessionIdentity {
  id: string;
  server: string;
  /** False behind a proxy that may move the session between server connections. */
  direct: boolean;
}

export const IDENTITY_COLUMNS =
  "CONNECTION_ID() AS id, CONCAT_WS(':', @@hostname, @@port, @@server_id) AS server";

// The server has answered already, or is itself waiting for the network.
const WAITING_STATE = /^(Writing to net|Reading from net|Sending to client|Receiving from client)$/;

async function onTheSide<T>(
  endpoint: Endpoint,
  timeoutMs: number,
  work: (driver: Driver) => Promise<T>,
): Promise<T> {
  const driver = new Driver(endpoint, () => {});
  let timer: NodeJS.Timeout | undefined;
  const timeout = new Promise<never>(
    (_, reject) => (timer = setTimeout(reject, timeoutMs, new Error('no answer'))),
  );
  const answer = async (): Promise<T> => {
    await driver.connected;
    const result = await work(driver);
    await driver.end();
    return result;
  };
  try {
    return await Promise.race([answer(), timeout]);
  } finally {
    clearTimeout(timer);
    driver.destroy();
  }
}

/**
 * Tells a slow statement from a dead connection, by asking the server over a second one. Returns why the
 * session is stalled, or nothing if it is working or that cannot be told.
 */
export async function diagnoseSilence(
  endpoint: Endpoint,
  session: SessionIdentity | undefined,
  timeoutMs: number,
): Promise<string | undefined> {
  try {
    return await onTheSide(endpoint, timeoutMs, async (driver) => {
      const [{ server }] = await driver.query(`SELECT ${IDENTITY_COLUMNS}`);
      if (!session) return 'it answers a second connection but not this one';
      if (!session.direct || server !== session.server) return undefined;
      const own = (await driver.query('SHOW PROCESSLIST')).find(({ Id }) => Id === session.id);
      const working = own && own.Command !== 'Sleep' && !WAITING_STATE.test(own.State ?? '');
      return working
        ? undefined
        : 'it is not working on our statement, so the network between has dropped it';
    });
  } catch (error) {
    // A refusal, such as "too many connections", comes from a server that is alive.
    return (error as DriverError).sqlState === undefined
      ? 'it does not answer a second connection either'
      : undefined;
  }
}

/** A server notices a closed socket only when it next writes, which may be hours into a statement. */
export async function killSession(endpoint: Endpoint, session: SessionIdentity): Promise<void> {
  if (!session.direct) return;
  await onTheSide(endpoint, 1000, async (driver) => {
    const [{ server }] = await driver.query(`SELECT ${IDENTITY_COLUMNS}`);
    if (server === session.server) await driver.query(`KILL ${session.id}`);
  }).catch(() => {});
}
