// libzstd in WebAssembly. The package, which is pinned, is used below its public methods: those hide errors, share one
// stream among all tasks, and copy each result by way of an array of numbers.

import { explainStartFailure } from '../../../kernel/kernel.js';

const LEVEL = 3;
const MOST_BLOCK_BYTES = 128 << 10;

interface Span {
  ptr: number;
  size: number;
}

interface Heap {
  malloc(size: number): Span;
  free(span: Span): void;
  dataToHeap(data: Uint8Array): Span;
  heapView(span: Span): Uint8Array;
}

type Spans = [to: number, room: number, from: number, size: number];

interface Binding {
  new (): { reset(): void; decompressChunk(...spans: Spans): number; delete(): void };
  compress(...spansAndLevel: [...Spans, number]): number;
  compressBound(size: number): number;
  decompress(...spans: Spans): number;
  isError(result: number): number;
  getErrorName(result: number): string;
}

/** Unpacks frames one block at a time. */
export interface BlockStream {
  startFrame(header: Buffer): void;
  /** A damaged block gives no bytes, and no error. */
  unpack(block: Buffer): Buffer;
  close(): void;
}

export interface Zstd {
  /** Gives one frame. */
  pack: (plain: Uint8Array) => Buffer;
  /** Unpacks whole frames. It throws if they are damaged, or hold more than `limit` bytes. */
  unpack: (packed: Uint8Array, limit: number) => Buffer;
  openStream(): BlockStream;
}

export async function loadZstd(): Promise<Zstd> {
  const library = await (await import('@hpcc-js/wasm-zstd')).Zstd.load().catch(explainStartFailure);
  const heap = Reflect.get(library, '_mainModule') as Heap;
  const Native = Reflect.get(library, '_zstdClass') as Binding;

  function convert(input: Uint8Array, room: number, call: (spans: Spans) => number): Buffer {
    const from = heap.dataToHeap(input);
    const to = heap.malloc(room);
    try {
      const size = call([to.ptr, room, from.ptr, from.size]);
      if (Native.isError(size)) throw new Error(`zstd: ${Native.getErrorName(size)}`);
      return Buffer.from(heap.heapView({ ptr: to.ptr, size }));
    } finally {
      heap.free(to);
      heap.free(from);
    }
  }

  function openStream(): BlockStream {
    const stream = new Native();
    const unpack = (block: Buffer): Buffer =>
      convert(block, MOST_BLOCK_BYTES, (spans) => stream.decompressChunk(...spans));
    return {
      startFrame(header) {
        stream.reset();
        unpack(header);
      },
      unpack,
      close: () => stream.delete(),
    };
  }

  return {
    pack: (plain) =>
      convert(plain, Native.compressBound(plain.length), (spans) => Native.compress(...spans, LEVEL)),
    unpack: (packed, limit) => convert(packed, limit, (spans) => Native.decompress(...spans)),
    openStream,
  };
}
