import { gzipSync } from 'node:zlib';
import { startApi } from '../../test/http/server.js';
import { kindOf } from '../rows.js';
import { READ_AS } from './files.js';
import { FORMATS } from './formats.js';

const PAGE_PARAMS = {
  number: { pageIndex: { key: 'page' }, pageSize: { key: 'size', value: 70 } },
  offset: { offset: { key: 'at' }, totalKey: 'total' },
  cursor: { cursor: { key: 'at', path: 'next' } },
};
const MOST_ROWS = 50;

/** An API that caps its pages. Each round has a path in `routes`. */
export async function startPagedApi() {
  const routes = new Map();
  const api = await startApi((request, response) => {
    api.requests.length = 0;
    return routes.get(request.url.slice(1).split('?')[0])?.(request, response) ?? response.destroy();
  });
  return { port: api.port, routes, password: 'soak-api-t0ken', stop: api.close };
}

export function openApi({ end: { paging, isGzip }, server, port, name }, { columns }) {
  let items = [];
  server.routes.set(name, ({ query, headers }, response) => {
    if (headers.authorization !== `Bearer ${server.password}`) return response.writeHead(401).end();
    const at = query.page ? (query.page - 1) * query.size : Number(query.at ?? 0);
    const next = at + MOST_ROWS < items.length ? at + MOST_ROWS : null;
    if (paging === 'link' && next) response.setHeader('link', `<?at=${next}>; rel="next"`);
    if (isGzip) response.setHeader('content-encoding', 'gzip');
    const body = `{"total":${items.length},"rows":[${items.slice(at, at + MOST_ROWS)}],"next":${next}}`;
    return isGzip ? gzipSync(body) : body;
  });
  return {
    add: (rows) => void (items = FORMATS.jsonl.encode(columns, rows).toString().split('\n').slice(0, -1)),
    reader: () => ({
      name: 'httpreader',
      parameter: {
        connection: { url: `http://127.0.0.1:${port}/${name}` },
        token: server.password,
        timeout: 5,
        resultKey: 'rows',
        pageParams: PAGE_PARAMS[paging],
        column: columns.map((one) => ({ name: one, type: READ_AS[kindOf(one)] })),
      },
    }),
    remove: () => void server.routes.delete(name),
  };
}
