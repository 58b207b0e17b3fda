import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished } from 'vitest';

/**
 * A proxy for plain FTP that carries the data connections too, and notes all `commands`.
 * - `onCommand(line)` may return 'lose' to cut the connection in place of the reply.
 * - `onData(bytes, command)` returns the bytes to pass on, or `{ last }` to end the transfer politely after those.
 * - `onReply(line, command)` returns the line to pass on.
 * - `splitsReplies` pauses before the last two characters of each line.
 */
export async function startFtpProxy(server, faults = {}) {
  const { onCommand = () => {}, onData = (bytes) => bytes, onReply = (line) => line, splitsReplies } = faults;
  const commands = [];
  const listeners = [];
  const sockets = [];
  onTestFinished(() => {
    for (const listener of listeners) listener.close();
    for (const socket of sockets) socket.destroy();
  });

  async function listen(port, link) {
    const listener = createServer({ noDelay: true }, (client) => {
      const upstream = connect({ port, host: '127.0.0.1', noDelay: true });
      sockets.push(client, upstream);
      client.on('error', () => {}).on('close', () => upstream.end());
      upstream.on('error', () => {}).on('close', () => client.end());
      link(client, upstream);
    });
    listeners.push(listener);
    await once(listener.listen(0, '127.0.0.1'), 'listening');
    return listener.address().port;
  }

  function relay(from, to, command) {
    to.on('drain', () => from.resume());
    from.on('data', (bytes) => {
      const passed = onData(bytes, command());
      if (!passed.last) return void (to.write(passed) || from.pause());
      to.end(passed.last);
      from.removeAllListeners('data').destroy();
    });
  }

  const linesOf = (socket) => createInterface({ input: socket, crlfDelay: Infinity }).on('error', () => {});
  const port = await listen(server.port, (client, upstream) => {
    let command, verdict, sending;
    async function send(line) {
      if (!splitsReplies) return client.write(`${line}\r\n`);
      for (const part of [line.slice(0, -2), `${line.slice(-2)}\r\n`]) {
        client.write(part);
        await sleep(3);
      }
    }
    linesOf(client).on('line', (line) => {
      commands.push((command = line));
      verdict = onCommand(line);
      upstream.write(`${line}\r\n`);
    });
    linesOf(upstream).on('line', async (line) => {
      if (verdict === 'lose') return client.destroy();
      const dataPort = /^229 .*\|(\d+)\|/.exec(line)?.[1];
      const carry = (near, far) => [relay(near, far, () => command), relay(far, near, () => command)];
      const reply = dataPort
        ? line.replace(dataPort, await listen(Number(dataPort), carry))
        : onReply(line, command);
      sending = Promise.resolve(sending).then(() => send(reply));
    });
  });
  return { port, commands };
}

/** An `onData` that cuts the transfers of a command once at each of these counts of bytes. */
export function cutting(verb, ...counts) {
  let passed = 0;
  return (bytes, command) => {
    if (!command.startsWith(verb)) return bytes;
    const isCut = passed + bytes.length > counts[0];
    const kept = isCut ? bytes.subarray(0, counts.shift() - passed) : bytes;
    passed += kept.length;
    return isCut ? { last: kept } : kept;
  };
}
