import type { XXHash, XXHashAPI } from 'xxhash-wasm';
import { explainStartFailure } from '../../../kernel/kernel.js';

// The library copies each piece. This much stays in the cache, and does not make its memory grow.
const PIECE_BYTES = 1 << 15;

let library: Promise<XXHashAPI> | undefined;

export function loadXxhash(): Promise<XXHashAPI> {
  return (library ??= import('xxhash-wasm').then(({ default: load }) => load().catch(explainStartFailure)));
}

/** XXH64 of the bytes so far. */
export class Checksum {
  length = 0;

  private constructor(private readonly hash: XXHash<bigint>) {}

  static async create(): Promise<Checksum> {
    return new Checksum((await loadXxhash()).create64());
  }

  get value(): string {
    return this.hash.digest().toString(16).padStart(16, '0');
  }

  add(bytes: Uint8Array): void {
    for (let at = 0; at < bytes.length; at += PIECE_BYTES)
      this.hash.update(bytes.subarray(at, at + PIECE_BYTES));
    this.length += bytes.length;
  }
}
