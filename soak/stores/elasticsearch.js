import { allHits, connectToOpenSearch } from '../../test/support/opensearch.js';
import { kindOf, rowOf } from '../rows.js';
import { SILENCE_SEC } from './databases.js';

// No numeric field holds the amounts, and no date field the moments, so those are text.
const TYPES = { id: 'long', step: 'long', big: 'long', ratio: 'double', body: 'binary', flag: 'boolean' };
const SETTINGS = { 'mapping.total_fields.limit': 5000, number_of_shards: 2, number_of_replicas: 0 };

const columnOf = (name) => ({ name, type: TYPES[kindOf(name)] ?? 'text' });

/** An index of OpenSearch, as a target. It is read through the vendor's client. */
export function openIndex({ end, server, port, name: index }, { columns }) {
  const client = connectToOpenSearch(server.url);
  const cellOf = (name, value) =>
    kindOf(name) === 'body' && value !== null ? Buffer.from(value, 'base64').toString('hex') : value;
  return {
    writer: () => ({
      name: 'elasticsearchwriter',
      parameter: {
        endpoint: `http://127.0.0.1:${port}`,
        index,
        column: columns.map(columnOf),
        settings: SETTINGS,
        timeout: SILENCE_SEC * 1000,
        primaryKeyInfo: end.hasKey ? { column: ['step', 'id'], fieldDelimiter: '-' } : undefined,
        ...(end.isCleared && (end.swaps ? { loadMode: 'replace' } : { truncate: true })),
      },
    }),
    async read() {
      await client.indices.refresh({ index, ignore_unavailable: true });
      return (await allHits(client, index)).map(({ _source }) =>
        rowOf(
          columns,
          columns.map((name) => cellOf(name, _source[name])),
        ),
      );
    },
    async remove() {
      const { body } = await client.indices.get({
        index: [index, `${index}-datax-*`],
        ignore_unavailable: true,
      });
      for (const name of Object.keys(body)) await client.indices.delete({ index: name });
      await client.close();
    },
  };
}
