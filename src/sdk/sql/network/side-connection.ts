import type { NetworkDriver, Protocol } from './protocol.js';

/** What identifies a session on its server. */
export interface SessionIdentity {
  id: string;
  server: string;
  /** False behind a proxy that may move the session between server connections. */
  direct: boolean;
}

async function onTheSide<T>(
  protocol: Protocol,
  timeoutMs: number,
  work: (driver: NetworkDriver, server: string | null) => Promise<T>,
): Promise<T> {
  const driver = protocol.connect(() => {});
  let timer: NodeJS.Timeout | undefined;
  const timeout = new Promise<never>(
    (_, reject) => (timer = setTimeout(reject, timeoutMs, new Error('no answer'))),
  );
  const answer = async (): Promise<T> => {
    await driver.connected;
    const [{ server }] = await driver.query(`SELECT ${protocol.identityColumns}`);
    const result = await work(driver, server);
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
  protocol: Protocol,
  session: SessionIdentity | undefined,
): Promise<string | undefined> {
  try {
    return await onTheSide(protocol, protocol.connectTimeoutMs, async (driver, server) => {
      if (!session) return 'it answers a second connection but not this one';
      if (!session.direct || server !== session.server || (await protocol.isWorking(driver, session.id)))
        return undefined;
      return 'it is not working on our statement, so the network between has dropped it';
    });
  } catch (error) {
    // A refusal, such as "too many connections", comes from a server that is alive.
    return protocol.cameFromServer(error as Error)
      ? undefined
      : 'it does not answer a second connection either';
  }
}

/** A server notices a closed socket only when it next writes, which may be hours into a statement. */
export async function killSession(protocol: Protocol, session: SessionIdentity): Promise<void> {
  if (!session.direct) return;
  await onTheSide(protocol, 1000, async (driver, server) => {
    if (server === session.server) await driver.query(protocol.killSql(session.id));
  }).catch(() => {});
}
