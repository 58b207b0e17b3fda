// Tells a JSON document from JSON Lines by its start. A wrong guess cannot pass, since each reading refuses the other's text.

import type { Chunks } from 'datax-ts/plugin';

const HEAD_BYTES = 1 << 16;
const BOM = /^\xef(\xbb\xbf?)?/;
// A list of objects or lists, or an object that goes on after its first line as only a document can.
const DOCUMENT = /^(\[\s*[{[\]]|\{([^\r\n]*[^}\s])?[ \t]*[\r\n]\s*["},]|\{[^\r\n]*\[[ \t]*[\r\n])/;
// A pipe may pause after its first line.
const LINES = /^([^{[]|\{[^\r\n]*\}[ \t]*[\r\n]|[^\r\n]*[\r\n]\s*\S)/;

/** The text as it is if it has lines, and otherwise as `rewrite` gives it. */
export async function* linesOrRewritten(chunks: Chunks, rewrite: (document: Chunks) => Chunks): Chunks {
  const source = chunks[Symbol.asyncIterator]();
  const held: Buffer[] = [];
  async function* whole(): Chunks {
    yield* held.splice(0);
    for (let next; !(next = await source.next()).done;) yield next.value;
  }
  try {
    let head = '';
    const start = (): string => head.replace(BOM, '').trimStart();
    while (head.length < HEAD_BYTES && !DOCUMENT.test(start()) && !LINES.test(start())) {
      // A source may use the last chunk's memory again.
      held.push(...held.splice(-1).map((chunk) => Buffer.from(chunk)));
      const next = await source.next();
      if (next.done) break;
      held.push(next.value);
      head += next.value.toString('latin1', 0, HEAD_BYTES - head.length);
    }
    yield* DOCUMENT.test(start()) ? rewrite(whole()) : whole();
  } finally {
    await source.return?.();
  }
}
