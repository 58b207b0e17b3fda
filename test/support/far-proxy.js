import { once } from 'node:events';
import { connect, createServer } from 'node:net';

// As much as a TCP window lets be under way.
const WINDOW_BYTES = 4 << 20;

/** A loopback proxy that makes a server seem far away. `onSent` hears each chunk that a client sends. */
export async function openFarProxy(server, roundTripMs, onSent) {
  const sockets = new Set();
  const options = { allowHalfOpen: true, noDelay: true };
  const later = (work) => (roundTripMs > 0 ? setTimeout(work, roundTripMs / 2) : work());

  function relay(from, to) {
    let held = 0;
    const onWritten = (chunk) => (held -= chunk.length) < WINDOW_BYTES && from.resume();
    sockets.add(from);
    from.on('data', (chunk) => {
      if ((held += chunk.length) >= WINDOW_BYTES) from.pause();
      later(() => to.write(chunk, () => onWritten(chunk)));
    });
    from.on('end', () => later(() => to.end()));
    from.on('error', () => later(() => to.destroy()));
    from.on('close', () => sockets.delete(from));
  }

  const listener = createServer(options, (client) => {
    const upstream = connect({ host: '127.0.0.1', port: server.port, ...options });
    if (onSent) client.on('data', onSent);
    relay(client, upstream);
    relay(upstream, client);
  });
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  return {
    port: listener.address().port,
    async close() {
      for (const socket of sockets) socket.destroy();
      await once(listener.close(), 'close');
    },
  };
}
