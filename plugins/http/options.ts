import type { Json } from 'datax-ts/plugin';

export type Params = Record<string, Json>;

/** What the reader's own requests and its login have in common. */
export interface RequestOptions {
  method: 'GET' | 'POST';
  reqParams?: Params;
  headers?: Record<string, string>;
}

interface Counter {
  key?: string;
  value?: number;
}

/** As plugin.json describes them. */
export interface Options extends RequestOptions {
  connection: [{ url: string; proxy?: { host?: string; auth?: string } }];
  username?: string;
  password?: string;
  token?: string;
  authConfig?: RequestOptions & { url: string; resultKey: string; tokenHeader: string; tokenPrefix: string };
  resultKey?: string;
  column: Json[] | 'auto';
  columnTypes?: Record<string, Json>;
  isPage?: boolean;
  pageParams?: {
    pageIndex?: Counter;
    pageSize?: Counter;
    offset?: Counter;
    cursor?: { key: string; path?: string; itemPath?: string; value?: string };
    nextUrlKey?: string;
    totalKey?: string;
    hasMoreKey?: string;
  };
  maxPages?: number;
  ignoreKeys?: string[];
  allowUnknownLength?: boolean;
  encoding: string;
  timeout: number;
  caFile?: string;
  maxRecordBytes: number;
}
