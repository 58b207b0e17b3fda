/** A job file's content. Other keys (`core`, `common`) go beside `job`. */
export function job({ reader, writer, setting = { speed: { channel: 1 } }, ...topLevel }) {
  return { ...topLevel, job: { setting, content: [{ reader, writer }] } };
}

/**
 * The JDBC URL of a database on `server`, and builders of the mysqlreader and mysqlwriter that use it.
 * `table` and `querySql` take one or a list, `urlOptions` a query string or an object, `port` a proxy's.
 */
export function mysqlEndpoint(server, database) {
  const { username, password } = server;

  function jdbcUrl(port = server.port, options = '') {
    const query = typeof options === 'string' ? options : new URLSearchParams(options).toString();
    return `jdbc:mysql://127.0.0.1:${port}/${database}${query && `?${query}`}`;
  }

  function plugin(name, shapeUrl, { table, querySql, urlOptions, port, ...rest } = {}) {
    const connection = {
      jdbcUrl: shapeUrl(jdbcUrl(port, urlOptions)),
      ...(table !== undefined && { table: [table].flat() }),
      ...(querySql !== undefined && { querySql: [querySql].flat() }),
    };
    const column = table !== undefined && { column: ['*'] };
    return { name, parameter: { username, password, ...column, connection: [connection], ...rest } };
  }

  return {
    url: jdbcUrl(),
    reader: (parameter) => plugin('mysqlreader', (url) => [url], parameter),
    writer: (parameter) => plugin('mysqlwriter', (url) => url, parameter),
  };
}
