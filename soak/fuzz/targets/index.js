// A target has `make(random)`, which gives an input, and `check(input)`, which throws at a fault and otherwise says
// what became of it: "read", "dirty" or "refused".

const TARGETS = {
  csv: [10_000, async () => (await import('./delimited.js')).reading],
  'csv-round-trip': [4000, async () => (await import('./delimited.js')).roundTrip],
  jsonl: [10_000, () => import('./jsonl.js')],
  'json-documents': [10_000, () => import('./json-documents.js')],
  compression: [4000, () => import('./compression.js')],
  seq: [10_000, () => import('./sequence-file.js')],
  avro: [10_000, () => import('./avro.js')],
  parquet: [10_000, () => import('./parquet.js')],
  orc: [10_000, () => import('./orc.js')],
  xlsx: [10_000, () => import('./xlsx.js')],
  frames: [4000, () => import('./frames.js')],
  'batch-codec': [20_000, () => import('./batch-codec.js')],
  'mysql-text': [2000, async () => (await import('./mysql-rows.js')).text],
  'mysql-binary': [2000, async () => (await import('./mysql-rows.js')).binary],
  'postgresql-copy': [2000, () => import('./postgresql-rows.js')],
  hdfs: [5000, () => import('./hdfs.js')],
  'kafka-batches': [10_000, async () => (await import('./kafka.js')).batches],
  'kafka-responses': [10_000, async () => (await import('./kafka.js')).responses],
  jdbc: [30_000, () => import('./jdbc-url.js')],
  'mongodb-query': [20_000, () => import('./mongodb-query.js')],
  elasticsearch: [10_000, () => import('./elasticsearch.js')],
  'vendor-urls': [20_000, () => import('./vendor-urls.js')],
  job: [5000, () => import('./job.js')],
  dates: [20_000, () => import('./date-pattern.js')],
  'partition-names': [20_000, () => import('./partition-names.js')],
  'ftp-listing': [20_000, () => import('./ftp-listing.js')],
};

/** How many inputs each gets. */
export const INPUTS = Object.fromEntries(Object.entries(TARGETS).map(([name, [count]]) => [name, count]));

export const loadTarget = (name) => TARGETS[name][1]();
