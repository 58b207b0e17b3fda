import { DUCKDB, measureCopy } from '../duckdb.js';
import { fromFile, intoFiles } from './ends.js';
import { FORMATS } from './files.js';

const { csv, gzip, isoCsv, jsonl, parquet, tsv, typedCsv } = FORMATS;

const byDuckdb = (source, target, shape) =>
  measureCopy(source.format.from(source.path, shape), target.path, target.format.to);

export const conversion = (name, source, target, maxRatio, maxPeak) => ({
  name,
  work: `${source.title} → ${target.title}`,
  from: fromFile(source),
  into: intoFiles(target),
  ...DUCKDB,
  baseline: byDuckdb,
  maxRatio,
  ...(maxPeak && { maxPeak }),
});

export const FILE_WORKS = [
  conversion('csv-parquet', typedCsv, parquet, 1, 250),
  conversion('parquet-csv', parquet, isoCsv, 1, 250),
  conversion('csv-jsonl', typedCsv, jsonl, 0.7),
  conversion('jsonl-csv', jsonl, isoCsv, 0.7),
  conversion('gzip-gzip', gzip, gzip, 0.5),
  conversion('csv-tsv', csv, tsv, 0.4),
];
