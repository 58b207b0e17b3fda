import { InvalidArgumentError, Option, type Command } from 'commander';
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
    .option(
      '--table <name>',
      "the table to read, or a glob or a list such as a,b; from files or a query, the target's",
      oneText,
    )
    .option(
      '--to-table <name>',
      "the table to write; @table in it stands for each source table's name",
      oneText,
    )
    .option(
      '--exclude <tables>',
      'names or globs that a glob in --table leaves out',
      (text, earlier?: string[]) => collect(oneText(text, undefined), earlier),
    )
    .option('--query <sql>', 'read the result of this query', oneText)
    .option('--where <sql>', 'read only the rows that meet this condition', oneText)
    .addOption(
      new Option('--mode <mode>', 'what to do with a target that has rows').choices([
        'append',
        'upsert',
        'replace',
      ]),
    )
    .option(
      '--key <columns>',
      'the unique key of an upsert, such as shop,id (default: the primary key), or the key of a Kafka message',
      oneText,
    )
    .option('--replace-where <sql>', "replace only the target's rows that meet this condition", oneText)
    .option('--incremental <column>', 'read only the rows that are new since the last run', oneText)
    .option('--delete-missing', 'upsert, and remove the rows of the target that the source no longer has')
    .addOption(
      new Option(
        '--schema <depth>',
        "give new tables the source's defaults, indexes, keys and checks too",
      ).choices(['full']),
    )
    .option('--lower-case-names', 'give new tables and columns their names in lower case')
    .option(
      '--column-type <key=type>',
      "a new column's type, by its name, table.column or source type",
      collect,
    )
    .option('--verify', 'compare source and target by checksum afterwards')
    .option(
      '--format <name>',
      'csv, tsv, jsonl, parquet, csv.gz or another, where the name does not tell',
      oneText,
    )
    .option('--from-format <name>', 'the same for the source, if neither name tells', oneText)
    .option('--channels <n>', 'how many tasks run at once (default: the cores, at most 8)', countUpTo(1024))
    .option('--set <key=value>', 'any key of the job, such as reader.encoding=GBK', collect)
    .option('--print-job', 'print the equal job file, without secrets, and copy nothing')
    .addHelpText('after', ENDS);
  addOutcomeFlags(addConfigFlags(addRerunFlags(command)));
}

/** A flag that is repeated, or whose shell variable is not set, would copy other rows than were meant. */
function oneText(text: string, earlier: string | undefined): string {
  if (earlier !== undefined) throw new InvalidArgumentError('Give this flag only once.');
  if (text.trim() === '') throw new InvalidArgumentError('It must not be blank.');
  return text;
}

export async function execute(flags: CopyFlags, words: string[]): Promise<number> {
  return (await import('../copy/run.js')).copy(flags, words);
}
