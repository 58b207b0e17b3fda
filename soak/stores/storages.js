import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { dirname, join } from 'node:path';
import { unescape } from 'node:querystring';
import { SILENCE_SEC } from './databases.js';

const encoded = (path) => path.split('/').map(encodeURIComponent).join('/');

/** `list` gives the names in a folder. With `inPartitions`, those that have a `=` stand for the files in them. */
const namesBy = (list) => async (inPartitions) => {
  const names = [];
  for (const name of await list('')) {
    if (!inPartitions || !name.includes('=')) names.push(name);
    else for (const file of await list(`${name}/`)) names.push(`${name}/${file}`);
  }
  return names;
};

const onDisk = (folder) => ({
  put(name, bytes) {
    const parent = dirname(join(folder, name));
    if (!existsSync(parent)) {
      mkdirSync(parent);
      // The FTP servers may run as another user.
      chmodSync(parent, 0o777);
    }
    writeFileSync(join(folder, name), bytes);
  },
  names: namesBy((below) => readdirSync(join(folder, below))),
  get: (name) => readFileSync(join(folder, name)),
});

const local = ({ folder }) => ({
  ...onDisk(folder),
  spool: { spoolDir: folder },
  reader: { path: [folder] },
  writer: (suffix) => ({ path: folder, fileName: 'part', suffix }),
});

// These servers serve local paths as they are, and may run as another user.
function ftp({ folder, server, port }) {
  chmodSync(folder, 0o777);
  const { protocol, host, ...rest } = server.options;
  const login = { ...rest, port: undefined, timeout: SILENCE_SEC * 1000 };
  const access = { ...login, protocol, host, port };
  return {
    ...onDisk(folder),
    spool: { spoolDir: `${protocol}://${host}:${port}${folder}`, storageOptions: login },
    reader: { ...access, path: [folder] },
    writer: (suffix) => ({ ...access, path: folder, fileName: 'part', suffix }),
  };
}

function s3({ name, server, port }) {
  const { bucket } = server;
  const access = { ...server.options, endpoint: `http://127.0.0.1:${port}`, timeoutSec: SILENCE_SEC };
  return {
    put: (file, bytes) => server.put(`${name}/${file}`, bytes),
    async names(inPartitions) {
      const names = [];
      for (let after = ''; ;) {
        const query = `encoding-type=url&list-type=2&prefix=${name}%2F${after}`;
        const listing = String(await server.request('GET', '', { query }));
        const keys = [...listing.matchAll(/<Key>([^<]+)<\/Key>/g)].map(([, key]) =>
          unescape(key.replaceAll('+', ' ').replaceAll('&amp;', '&')),
        );
        names.push(...keys.map((key) => key.slice(name.length + 1)));
        const [, token] = /<NextContinuationToken>([^<]+)/.exec(listing) ?? [];
        if (!token)
          return names.filter((file) => (inPartitions ? /^([^/]*=[^/]*\/)?[^/]+$/ : /^[^/]+$/).test(file));
        after = `&continuation-token=${encodeURIComponent(token)}`;
      }
    },
    get: (file) => server.get(`${name}/${file}`),
    spool: { spoolDir: `s3://${bucket}/${name}`, storageOptions: access },
    reader: { ...access, bucket, object: [`${name}/`] },
    writer: (suffix) => ({ ...access, bucket, object: `${name}/part${suffix}` }),
  };
}

async function hdfs({ name, server, port, end }) {
  async function request(method, file, operation, body) {
    const url = `http://127.0.0.1:${server.httpfsPort}/webhdfs/v1/${name}/${encoded(file)}`;
    const headers = { 'Content-Type': 'application/octet-stream', 'X-XSRF-HEADER': '1' };
    const response = await fetch(`${url}?user.name=${userInfo().username}&op=${operation}`, {
      method,
      headers,
      body,
    });
    const bytes = Buffer.from(await response.arrayBuffer());
    if (!response.ok) throw new Error(`${operation} ${name}/${file}: ${response.status} ${bytes}`);
    return bytes;
  }
  await request('PUT', '', 'MKDIRS');
  const defaultFS = end.hasProxy ? `${end.isRpc ? 'hdfs' : 'webhdfs'}://127.0.0.1:${port}` : 'hdfs://test';
  const access = { timeoutSec: SILENCE_SEC, ...(!end.hasProxy && { hadoopConfig: server.rpcConfig }) };
  return {
    put: (file, bytes) => request('PUT', file, 'CREATE&data=true', bytes),
    names: namesBy(async (below) =>
      JSON.parse(await request('GET', below, 'LISTSTATUS')).FileStatuses.FileStatus.map(
        (file) => file.pathSuffix,
      ),
    ),
    get: (file) => request('GET', file, 'OPEN'),
    spool: { spoolDir: `${defaultFS}/${name}`, storageOptions: access },
    reader: { ...access, defaultFS, path: [`/${name}`] },
    writer: () => ({ ...access, defaultFS, path: `/${name}`, fileName: 'part' }),
  };
}

/** For each kind, a folder: the keys by which a job names it, and ways into it that avoid the product. */
export const STORAGES = { local, ftp, s3, hdfs };
