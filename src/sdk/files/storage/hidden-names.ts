import { HIDDEN_PREFIX } from './paths.js';

/** What marks the name of a file or folder that holds no input. */
const MARKS = [
  /^\.(?!\.?$)/,
  // Hadoop's rule. As in Spark, a partition such as _day=1 is data.
  /^_(?!.*=)/s,
  // A transfer under way.
  /\.(te?mp|part|partial|filepart|crdownload|inprogress|_COPYING_)$/i,
  // What editors and desktops leave beside a file.
  /\.swp$|~$|^~\$|^#.*#$|^(Thumbs\.db|desktop\.ini)$/is,
];

/** `patterns` are those that match the name. One that spells out a mark, as `*.tmp` does, asks for such names. */
export function isHidden(name: string, patterns: string[] = []): boolean {
  return (
    name.startsWith(HIDDEN_PREFIX) ||
    MARKS.some((mark) => mark.test(name) && !patterns.some((pattern) => mark.test(pattern)))
  );
}

/** Whether a hidden name, such as `_orders.csv`, may well be input that its user does not know to be hidden. */
export function mayBeInput(name: string): boolean {
  return /^_.*\.(csv|tsv|txt|jsonl|ndjson|parquet|avro)(\.(gz|bz2|zst|zip))?$/is.test(name);
}
