/** A job file's content. Other keys (`core`, `common`) go beside `job`. */
export function job({ reader, writer, transformer, setting = { speed: { channel: 1 } }, ...topLevel }) {
  return {
    ...topLevel,
    job: { setting, content: [{ reader, writer, ...(transformer && { transformer }) }] },
  };
}

/** `sqlEndpoint` for a database on one of the test servers. */
export function serverEndpoint({ flavor, port: ownPort, username, password }, database) {
  const kind = flavor === 'postgresql' ? flavor : 'mysql';
  return sqlEndpoint(kind, (port = ownPort) => `jdbc:${kind}://127.0.0.1:${port}/${database}`, {
    username,
    password,
  });
}

/**
 * The JDBC URL of a database, and builders of the reader and writer that use it.
 * `table` and `querySql` take one or a list, `urlOptions` a query string or an object, `port` a proxy's.
 */
export function sqlEndpoint(kind, baseUrl, login) {
  function jdbcUrl(port, options = '') {
    const query = typeof options === 'string' ? options : new URLSearchParams(options).toString();
    return baseUrl(port) + (query && `?${query}`);
  }

  function plugin(name, shapeUrl, { table, querySql, urlOptions, port, ...rest } = {}) {
    const connection = {
      jdbcUrl: shapeUrl(jdbcUrl(port, urlOptions)),
      ...(table !== undefined && { table: [table].flat() }),
      ...(querySql !== undefined && { querySql: [querySql].flat() }),
    };
    const column = table !== undefined && { column: ['*'] };
    return { name, parameter: { ...login, ...column, connection: [connection], ...rest } };
  }

  return {
    url: jdbcUrl(),
    reader: (parameter) => plugin(`${kind}reader`, (url) => [url], parameter),
    writer: (parameter) => plugin(`${kind}writer`, (url) => url, parameter),
  };
}
