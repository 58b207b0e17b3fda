// The baseline of CSV → TSV, as a program: node text-duckdb.js THREADS OUTPUT_FOLDER FILE...
import { DuckDBInstance } from '@duckdb/node-api';

const [threads, output, ...files] = process.argv.slice(2);
const literal = (text) => `'${text.replaceAll("'", "''")}'`;

const database = await DuckDBInstance.create(':memory:', {
  threads,
  preserve_insertion_order: 'false',
  autoinstall_known_extensions: 'false',
  autoload_known_extensions: 'false',
});
const connection = await database.connect();
await connection.run(`copy (
    from read_csv([${files.map(literal)}], header = false, all_varchar = true, delim = ',', quote = '"', nullstr = '\\N')
  ) to ${literal(output)} (format csv, delimiter '\t', header false, nullstr '\\N', per_thread_output true)`);
