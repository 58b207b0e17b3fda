import { Option, type Command } from 'commander';
import type { CopyFlags } from '../copy/run.js';
import { addConfigFlags, collect, countUpTo } from '../flags.js';
import { addOutcomeFlags, addRerunFlags } from '../run-job.js';

const ENDS = `
SOURCE and TARGET are each one of these:
  a path or a glob        orders.csv, 'in/*.jsonl.gz', out/
  -                       stdin or stdout
  a URL                   postgres://etl@db/shop, mysql://…, sqlite:a.db, s3://…, hdfs://…, sftp://…, jdbc:…
  @NAME, or @NAME/PATH    a connection of connections.json

A password may stand in DATAX_SOURCE_PASSWORD or DATAX_TARGET_PASSWORD.`;

export function define(command: Command): void {
  command
    .summary('copy a table, a query or files, without a job file')
    .description('Copies rows from SOURCE to TARGET. A missing table is created.')
    .usage('[options] SOURCE TARGET')
    .allowExcessArguments()
    .option('--table <name>', "the table to read, or a glob of tables; from files or a query, the target's")
    .option('--to-table <name>', "the table to write; @table in it stands for each source table's name")
    .option('--query <sql>', 'read the result of this query')
    .option('--where <sql>', 'read only the rows that meet this condition')
    .addOption(
      new Option('--mode <mode>', 'what to do with a target that has rows; replace is for files').choices([
        'append',
        'upsert',
        'replace',
      ]),
    )
    .option('--key <columns>', 'the unique key of an upsert, such as shop,id (default: the primary key)')
    .option('--incremental <column>', 'read only the rows that are new since the last run')
    .option('--verify', 'compare source and target by checksum afterwards')
    .option('--format <name>', 'csv, tsv, jsonl, parquet or another, where the name does not tell')
    .option('--from-format <name>', 'the same for the source, if neither name tells')
    .option('--channels <n>', 'how many tasks run at once (default: the cores, at most 8)', countUpTo(1024))
    .option('--set <key=value>', 'any key of the job, such as reader.encoding=GBK', collect)
    .option('--print-job', 'print the equal job file, without secrets, and copy nothing')
    .addHelpText('after', ENDS);
  addOutcomeFlags(addConfigFlags(addRerunFlags(command)));
}

export async function execute(flags: CopyFlags, words: string[]): Promise<number> {
  return (await import('../copy/run.js')).copy(flags, words);
}
