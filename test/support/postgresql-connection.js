import pg from 'pg';

/** A superuser's connection, in UTC, whose cells are the server's exact text or null. */
export async function connectAsPostgres(port, database = 'postgres') {
  const client = new pg.Client({
    host: '127.0.0.1',
    port,
    user: 'postgres',
    database,
    ssl: false,
    options:
      '-c TimeZone=UTC -c DateStyle=ISO -c IntervalStyle=postgres -c extra_float_digits=3 -c bytea_output=hex',
    types: { getTypeParser: () => (text) => text },
  });
  client.on('error', () => {}); // Tests kill connections on purpose; the next query still fails.
  await client.connect();
  return {
    query: async (text, values) => (await client.query({ text, values, rowMode: 'array' })).rows,
    async run(...statements) {
      for (const statement of statements) await client.query(statement);
    },
    close: () => client.end(),
  };
}
