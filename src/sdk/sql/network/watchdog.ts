import type { Socket } from 'node:net';
import { setImmediate as afterPendingReads, setTimeout as sleep } from 'node:timers/promises';
import type { Protocol } from './protocol.js';
import { diagnoseSilence, type SessionIdentity } from './side-connection.js';

const PATIENCE_MS = 10_000;

/**
 * Notices when an answer is due and none will come. With `socketTimeout`, that much silence is a stall.
 * Without it, a query may take hours, so the server is asked whether it is still working.
 */
export class Watchdog {
  session?: SessionIdentity;
  private watches = 0;

  constructor(
    private readonly socket: Socket,
    private readonly protocol: Protocol,
    private readonly onStall: (reason: string) => void,
  ) {
    socket.on('timeout', () => void this.examine());
  }

  start(): void {
    this.watches++;
    this.socket.setTimeout(this.protocol.socketTimeoutMs || PATIENCE_MS);
  }

  stop(): void {
    this.watches++;
    this.socket.setTimeout(0);
  }

  private async examine(): Promise<void> {
    const { socketTimeoutMs } = this.protocol;
    const progress = (): string => `${this.watches} ${this.socket.bytesRead} ${this.socket.writableLength}`;
    const before = progress();
    // After this process was suspended, the timer fires before the data that came meanwhile is read.
    await afterPendingReads();
    const diagnose = (): Promise<string | undefined> => diagnoseSilence(this.protocol, this.session);
    let reason = socketTimeoutMs
      ? `it sent nothing for ${socketTimeoutMs} ms (socketTimeout)`
      : await diagnose();
    if (reason && !socketTimeoutMs) {
      // The answer may have been on its way, or the network briefly down.
      await sleep(2000);
      if (progress() === before) reason = await diagnose();
    }
    if (progress() !== before) return;
    if (reason) this.onStall(reason);
    else this.start();
  }
}
