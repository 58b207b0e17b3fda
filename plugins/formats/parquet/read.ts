import {
  asDamage,
  readRange,
  type Container,
  type ContainerReader,
  type ReadContext,
  type SeekableFile,
} from 'datax-ts/files';
import { calendarsOf } from '../common/plain/calendars.js';
import { MAGIC } from '../common/plain/constants.js';
import { columnOf, fieldsOf } from './fields.js';
import { readFooter } from './footer.js';
import { GroupReader } from './group-reader.js';
import { rowGroupsOf } from './row-groups.js';

export interface ReadKeys {
  parquetUtcTimestamp?: boolean;
}

export function parquetReader(context: ReadContext<ReadKeys>): ContainerReader {
  return {
    hasNames: true,
    open: (file) =>
      open(file, context).catch((error: unknown) => {
        throw asDamage(error, file.name, 'Parquet');
      }),
  };
}

async function open(
  file: SeekableFile,
  { options, columnSettings }: ReadContext<ReadKeys>,
): Promise<Container> {
  const head = await readRange(file, 0, Math.min(file.size, MAGIC.length));
  if (head.toString('latin1') === 'PARE') throw new Error('it is encrypted');
  if (!head.equals(MAGIC)) throw new Error('it does not start with PAR1');
  const footer = await readFooter(file, options.maxRecordBytes);
  const { schema: elements, key_value_metadata: entries = [] } = footer.metadata;
  const metadata = new Map(entries.map(({ key, value = '' }) => [key, value]));
  const calendars = calendarsOf(metadata, columnSettings, elements.at(0)?.name === 'hive_schema');
  const fields = fieldsOf(elements, options.parquetUtcTimestamp ? 'datetime' : 'instant', calendars);
  const groups = rowGroupsOf(
    footer,
    fields.flatMap(({ leaves }) => leaves),
  );
  const schema = fields.map(columnOf);
  return {
    schema,
    blocks: groups.map(({ offset, rows }) => ({ offset, rows })),
    async *read(start, end, wanted) {
      const wantedFields = new Map([...fields.entries()].filter(([index]) => wanted.has(index)));
      const reader = new GroupReader(file, schema, wantedFields, options.maxRecordBytes);
      try {
        for (const group of groups)
          if (group.offset >= start && group.offset < end) yield* reader.read(group);
      } catch (error) {
        throw asDamage(error, file.name, 'Parquet');
      } finally {
        reader.close();
      }
    },
  };
}
