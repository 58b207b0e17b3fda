import { Scalar, toText, type Tree } from '../../config/tree.js';

const WIDTH = 100;

/** JSON in which an object or a list takes one line if it fits. */
export function formatJob(tree: Tree, indent = '', label = ''): string {
  const start = indent + label;
  const line = oneLine(tree);
  if (start.length + line.length < WIDTH || !(tree instanceof Map || Array.isArray(tree)))
    return start + line;
  const inner = `${indent}  `;
  const [open, close] = tree instanceof Map ? '{}' : '[]';
  const lines =
    tree instanceof Map
      ? [...tree].map(([key, child]) => formatJob(child, inner, labelOf(key)))
      : tree.map((item) => formatJob(item, inner));
  return `${start}${open}\n${lines.join(',\n')}\n${indent}${close}`;
}

function oneLine(tree: Tree): string {
  if (Array.isArray(tree)) return `[${tree.map(oneLine).join(', ')}]`;
  if (!(tree instanceof Map)) return toText(tree);
  return `{${[...tree].map(([key, child]) => labelOf(key) + oneLine(child)).join(', ')}}`;
}

function labelOf(key: string): string {
  return `${toText(new Scalar(key))}: `;
}
