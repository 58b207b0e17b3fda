import { GrowingBuffer } from '../../../bytes/growing-buffer.js';
import { groupBy } from '../../../group-by.js';
import { PATH_NODE_BYTES } from '../../../kernel/wasm/codes.js';
import type { PathColumn } from './paths.js';

/** The columns' paths as wasm/json-items.ts describes them. */
export interface PathTree {
  bytes: Buffer;
  /** For each column, the place of a number that the kernel sets once an item has its path. */
  stamps: Map<PathColumn, number>;
}

const trees = new WeakMap<PathColumn[], PathTree>();

export function pathTreeOf(columns: PathColumn[]): PathTree {
  const tree = trees.get(columns) ?? buildTree(columns);
  trees.set(columns, tree);
  return tree;
}

function buildTree(columns: PathColumn[]): PathTree {
  const mostNodes = columns.reduce((sum, { path }) => sum + path.length, 1);
  const table = new GrowingBuffer();
  table.append(Buffer.alloc(mostNodes * PATH_NODE_BYTES));
  const putLabel = ({ name }: PathColumn): void => {
    const text = Buffer.from(`,${JSON.stringify(name)}:`);
    table.append(new Uint8Array(Int32Array.of(text.length).buffer));
    table.append(text);
  };
  const stamps = new Map<PathColumn, number>();
  // The list grows while it is walked, which keeps the children of a node together.
  const nodes = [{ step: 0 as string | number, depth: 0, below: columns }];
  for (const [index, { step, depth, below }] of nodes.entries()) {
    const place = index * PATH_NODE_BYTES;
    const key = table.length;
    if (typeof step === 'string') table.append(Buffer.from(step));
    const labels = table.length;
    for (const column of below.filter(({ path }) => path.length === depth)) {
      putLabel(column);
      stamps.set(column, place + PATH_NODE_BYTES - 4);
    }
    const labelsEnd = table.length;
    below.slice(0, 1).forEach(putLabel);
    const children = nodes.length * PATH_NODE_BYTES;
    const deeper = below.filter(({ path }) => path.length > depth);
    for (const [next, own] of groupBy(deeper, (column) => [column.path[depth], column]))
      nodes.push({ step: next, depth: depth + 1, below: own });
    const numbers = [
      ...(typeof step === 'string' ? [key, labels - key] : [step, -1]),
      children,
      nodes.length * PATH_NODE_BYTES,
      labels,
      labelsEnd,
      labelsEnd,
    ];
    numbers.forEach((number, at) => table.view.setInt32(place + at * 4, number, true));
  }
  return { bytes: table.content, stamps };
}
