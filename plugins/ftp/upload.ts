import { DataxError, type ByteSink } from 'datax-ts/plugin';
import { withRetries } from 'datax-ts/files';
import type { Session, Transfer } from './session.js';
import type { Sessions } from './sessions.js';

const BLOCK_BYTES = 1 << 20;

/** Keeps the bytes that may not have arrived, so that a cut transfer goes on from where the server's file ends. */
export class Upload implements ByteSink {
  /** Full blocks, the first of which starts at `keptFrom`. */
  private readonly kept: Buffer[] = [];
  private keptFrom = 0;
  private block: Buffer = Buffer.allocUnsafeSlow(BLOCK_BYTES);
  private filled = 0;
  private session?: Session;
  private transfer?: Transfer;
  private isAborted = false;

  constructor(
    private readonly sessions: Sessions,
    private readonly path: string,
  ) {}

  async write(bytes: Buffer): Promise<void> {
    for (let at = 0; at < bytes.length;) {
      const count = bytes.copy(this.block, this.filled, at);
      at += count;
      if ((this.filled += count) === BLOCK_BYTES) await this.sendBlock();
    }
  }

  async close(): Promise<void> {
    await this.attempt(async (transfer, session) => {
      if (this.filled > 0) await transfer.write(this.block.subarray(0, this.filled));
      await transfer.finish();
      // To an FTP server, a data connection that was cut looks like the end of the file.
      const size = (await session.stat(this.path))?.size;
      const sent = this.blockStart + this.filled;
      if (size !== sent)
        throw new DataxError('IO', `the server has ${size ?? 0} of its ${sent} bytes`, { transient: true });
    });
    this.letGo();
  }

  abort(): Promise<void> {
    this.isAborted = true;
    this.session?.close();
    this.letGo();
    return Promise.resolve();
  }

  private get blockStart(): number {
    return this.keptFrom + this.kept.length * BLOCK_BYTES;
  }

  private async sendBlock(): Promise<void> {
    await this.attempt((transfer) => transfer.write(this.block));
    this.kept.push(this.block);
    const isSpare = (this.kept.length - 1) * BLOCK_BYTES >= (this.session?.unconfirmedBytes ?? Infinity);
    const spare = isSpare ? this.kept.shift() : undefined;
    if (spare) this.keptFrom += BLOCK_BYTES;
    this.block = spare ?? Buffer.allocUnsafeSlow(BLOCK_BYTES);
    this.filled = 0;
  }

  private attempt(work: (transfer: Transfer, session: Session) => Promise<void>): Promise<void> {
    const { sessions, path } = this;
    return withRetries(sessions.context, async () => {
      const session = (this.session ??= await sessions.take(path));
      try {
        if (this.isAborted) throw new DataxError('INTERRUPTED', 'it was given up');
        await work((this.transfer ??= await this.start(session)), session);
      } catch (error) {
        session.close();
        this.letGo();
        throw sessions.failure('write', path, error, session);
      }
    });
  }

  /** A transfer that has been given all that comes before the current block. */
  private async start(session: Session): Promise<Transfer> {
    const { path, keptFrom } = this;
    // Not every server lets an upload start in the middle, so one that is still all here starts again.
    const size = keptFrom === 0 ? 0 : ((await session.stat(path))?.size ?? 0);
    if (size < keptFrom)
      throw new DataxError('IO', `the transfer was cut, and the server kept only ${size} bytes of it`);
    const from = Math.min(size, this.blockStart);
    const transfer = await session.upload(path, from);
    for (const [index, block] of this.kept.entries()) {
      const known = Math.max(0, from - keptFrom - index * BLOCK_BYTES);
      if (known < BLOCK_BYTES) await transfer.write(block.subarray(known));
    }
    return transfer;
  }

  private letGo(): void {
    if (this.session) this.sessions.giveBack(this.session);
    this.session = this.transfer = undefined;
  }
}
