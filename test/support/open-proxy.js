import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { createTrigger } from './proxy-trigger.js';

/**
 * A loopback proxy to a server. `alter` gets each chunk and its direction, and returns what to pass on.
 *
 * `stall` and `drop` act at once, or when a trigger fires (see createTrigger), and only one time. Each
 * returns a promise that resolves when it has acted.
 */
export async function openProxy(server, alter = (chunk) => chunk) {
  const links = new Set();
  const armed = new Set();
  let stallNewLinks = false;
  let refusing = false;

  function relay(link, direction, chunk) {
    for (const fault of armed) {
      const bytesToForward = fault.trigger(link, direction, chunk);
      if (bytesToForward === undefined) continue;
      armed.delete(fault);
      link.forward(direction, chunk.subarray(0, bytesToForward));
      fault.act();
      return;
    }
    link.forward(direction, alter(chunk, direction));
  }

  function schedule(when, action) {
    const trigger = createTrigger(when);
    return new Promise((resolve) => {
      const act = () => resolve(action());
      if (trigger) armed.add({ trigger, act });
      else act();
    });
  }

  const listener = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    if (refusing) return client.destroy();
    const link = createLink(client, server.port, relay);
    links.add(link);
    if (stallNewLinks) link.stall();
  });
  await once(listener.listen(0, '127.0.0.1'), 'listening');

  function reset() {
    links.forEach((link) => link.destroy());
    links.clear();
    armed.clear();
    stallNewLinks = refusing = false;
  }

  return {
    port: listener.address().port,
    /** Forwards nothing more, not even a close. With `existingOnly`, later connections work. */
    stall: ({ existingOnly = false, ...when } = {}) =>
      schedule(when, () => {
        stallNewLinks = !existingOnly;
        links.forEach((link) => link.stall());
      }),
    /** Closes every open connection, and accepts no more until `accept`. */
    refuse() {
      refusing = true;
      links.forEach((link) => link.drop());
    },
    accept: () => void (refusing = false),
    /** Closes every open connection. Later ones are still accepted. */
    drop: (when = {}) => schedule(when, () => links.forEach((link) => link.drop())),
    /** Ends every connection and forgets every fault. */
    reset,
    async close() {
      reset();
      await once(listener.close(), 'close');
    },
  };
}

/** One client's connection and its twin to the server. */
function createLink(client, port, relay) {
  const upstream = connect({ host: '127.0.0.1', port, allowHalfOpen: true, noDelay: true });
  const routes = { toServer: [client, upstream], toClient: [upstream, client] };
  let open = true;

  const link = {
    forward(direction, bytes) {
      const [from, to] = routes[direction];
      if (to.writable && !to.write(bytes)) from.pause();
    },
    stall() {
      open = false;
      client.pause();
      upstream.pause();
    },
    drop() {
      open = false;
      // Both ends still get what was forwarded, so that the server acts on a last COMMIT.
      client.end(() => client.destroy());
      upstream.end(() => upstream.destroy());
    },
    destroy() {
      client.destroy();
      upstream.destroy();
    },
  };

  for (const [direction, [from, to]] of Object.entries(routes)) {
    from.on('data', (chunk) => open && relay(link, direction, chunk));
    from.on('end', () => open && to.end());
    from.on('error', () => open && link.drop());
    to.on('drain', () => open && from.resume());
  }
  return link;
}
