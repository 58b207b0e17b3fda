import { ARRAY, assertEnded, DOCUMENT, nameEnd, textOf, valueEnd } from '../bson.js';

/** The type of a field that a document lacks. */
export const MISSING = 0;

/** One key of some columns' paths. */
interface Key {
  /** Its bytes, with the NUL that ends them. */
  name: Buffer;
  columns: number[];
  inner?: Map<string, Key>;
  /** The key that followed it in the last document. Most documents of a collection have the same order. */
  next?: Key;
  /** The first key below it in the last document. */
  first?: Key;
}

const keyOf = (name: string): Key => ({ name: Buffer.from(`${name}\0`), columns: [] });

/** Finds where a document has the value of each column. */
export class Finder {
  readonly types: number[] = [];
  readonly starts: number[] = [];
  /** Why the last document cannot be a row, if so. */
  problem?: string;
  private readonly root = keyOf('');

  /** `onOther` hears of each field at the top that no column has, and may `add` it. */
  constructor(
    paths: string[][],
    private readonly onOther?: (name: string) => void,
  ) {
    for (const path of paths) this.add(path);
  }

  add(path: string[]): void {
    let key = this.root;
    for (const name of path) {
      key.inner ??= new Map();
      const inner = key.inner.get(name) ?? keyOf(name);
      key.inner.set(name, inner);
      key = inner;
    }
    key.columns.push(this.types.length);
    this.types.push(MISSING);
    this.starts.push(0);
  }

  find(bytes: Buffer, start: number): void {
    const { types } = this;
    for (let column = 0; column < types.length; column++) types[column] = MISSING;
    this.problem = undefined;
    this.note(this.root, DOCUMENT, start);
    if (this.root.inner ?? this.onOther) this.walk(bytes, start, this.root);
  }

  private walk(bytes: Buffer, start: number, parent: Key): void {
    let previous: Key | undefined;
    let next = start + 4;
    while (bytes[next] > 0) {
      const type = bytes[next++];
      let key = previous ? previous.next : parent.first;
      if (!key || !isAt(bytes, next, key.name)) {
        const end = nameEnd(bytes, next);
        key = this.lookUp(parent, textOf(bytes, next, end));
        if (!key) {
          next = valueEnd(bytes, type, end + 1);
          continue;
        }
        if (previous) previous.next = key;
        else parent.first = key;
      }
      const at = next + key.name.length;
      this.note(key, type, at);
      if (key.inner && (type === DOCUMENT || type === ARRAY)) this.walk(bytes, at, key);
      if (
        key.inner &&
        type === ARRAY &&
        bytes[at + 4] > 0 &&
        [...key.inner.keys()].some((name) => !/^\d+$/.test(name))
      )
        this.problem = `the path of a column leads through the array "${nameOf(key)}". Name an item, as in ${nameOf(key)}.0, or read the array whole`;
      next = valueEnd(bytes, type, at);
      previous = key;
    }
    assertEnded(bytes, start, next);
  }

  private lookUp(parent: Key, name: string): Key | undefined {
    if (!parent.inner?.has(name)) this.onOther?.(name);
    return parent.inner?.get(name);
  }

  private note(key: Key, type: number, at: number): void {
    const { columns } = key;
    for (let i = 0; i < columns.length; i++) {
      if (this.types[columns[i]] !== MISSING)
        this.problem = `the document has the field "${nameOf(key)}" twice`;
      this.types[columns[i]] = type;
      this.starts[columns[i]] = at;
    }
  }
}

const nameOf = ({ name }: Key): string => name.toString('utf8', 0, name.length - 1);

function isAt(bytes: Buffer, at: number, name: Buffer): boolean {
  for (let i = 0; i < name.length; i++) if (bytes[at + i] !== name[i]) return false;
  return true;
}
