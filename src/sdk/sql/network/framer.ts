import { Socket, type SocketConstructorOpts } from 'node:net';

const READ_BYTES = 1 << 18;
const LARGEST_KEPT = 1 << 22;

/** Divides a server's bytes into messages. The libraries' own parsers would make objects and buffers for each row. */
export abstract class Framer {
  /** Holds the start of a message that ends in a later chunk. */
  private partial = Buffer.alloc(0);
  private held = 0;
  private wanted = 0;

  constructor(private readonly headerBytes: number) {}

  push(chunk: Buffer): void {
    let at = 0;
    while (this.held > 0 && at < chunk.length) {
      const copied = chunk.copy(this.partial, this.held, at, at + this.wanted - this.held);
      at += copied;
      if ((this.held += copied) === this.wanted) this.scan(this.partial.subarray(0, this.held), 0);
    }
    if (at < chunk.length) this.scan(chunk, at);
  }

  /** The size of the message at a place, with its header. */
  protected abstract sizeAt(bytes: Buffer, at: number): number;

  /** Takes a message, and perhaps whole ones after it. Returns where the next starts. */
  protected abstract receive(bytes: Buffer, start: number, end: number): number;

  private scan(bytes: Buffer, from: number): void {
    const { headerBytes } = this;
    let at = from;
    let size = headerBytes;
    for (; at + headerBytes <= bytes.length; size = headerBytes) {
      size = this.sizeAt(bytes, at);
      if (at + size > bytes.length) break;
      at = this.receive(bytes, at, at + size);
    }
    if (size > this.partial.length || this.partial.length > Math.max(size, LARGEST_KEPT))
      this.partial = Buffer.allocUnsafeSlow(size > LARGEST_KEPT ? size : 2 ** Math.ceil(Math.log2(size)));
    this.held = bytes.copy(this.partial, 0, at);
    this.wanted = size;
  }
}

/**
 * A socket that reads into one buffer. Node's own, one for each read, keep the garbage collector busy. Until
 * `receiver` gives a function, it emits copies as `data`. TLS bypasses all this.
 */
export function reusingSocket(receiver: () => ((chunk: Buffer) => void) | undefined): Socket {
  const buffer = Buffer.allocUnsafeSlow(READ_BYTES);
  const callback = (length: number): boolean => {
    const receive = receiver();
    if (receive) receive(buffer.subarray(0, length));
    else socket.emit('data', Buffer.from(buffer.subarray(0, length)));
    return true;
  };
  const socket: Socket = new Socket({ onread: { buffer, callback } } as SocketConstructorOpts);
  return socket;
}
