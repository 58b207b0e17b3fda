import type { Container, ContainerFile, OpenContainer } from '../container/container.js';
import { calendarsOf } from '../plain/calendars.js';
import { asDamage } from '../read-error.js';
import type { ReadContext } from '../read/options.js';
import { columnOf, fieldsOf } from './fields.js';
import { readRange } from '../file-bytes.js';
import { readFooter } from './footer.js';
import { GroupReader } from './group-reader.js';
import { MAGIC } from './magic.js';
import { rowGroupsOf } from './row-groups.js';

export const openParquet: OpenContainer = (file, context) =>
  open(file, context).catch((error: unknown) => {
    throw asDamage(error, file.name, 'Parquet');
  });

async function open(file: ContainerFile, { options, columnSettings }: ReadContext): Promise<Container> {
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
