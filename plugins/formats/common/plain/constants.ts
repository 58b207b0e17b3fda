export const DAY = 86_400;

/** What a Parquet file starts and ends with. */
export const MAGIC = Buffer.from('PAR1');
