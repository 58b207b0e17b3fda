import { isIP } from 'node:net';
import { DataxError } from 'datax-ts/plugin';

/** The keys of the storage, which the reader and the writer share. */
export interface S3Options {
  endpoint: string;
  region: string;
  accessId: string;
  accessKey: string;
  sessionToken?: string;
  pathStyleAccessEnabled: boolean;
  partSizeMB: number;
  caFile?: string;
  timeoutSec: number;
}

export function endpointUrl({ endpoint }: S3Options): URL {
  const text = endpoint.includes('://') ? endpoint : `https://${endpoint}`;
  const url = URL.parse(text);
  if (!url || !/^https?:$/.test(url.protocol) || url.href !== `${url.origin}/`)
    throw new DataxError('CONFIG', 'endpoint must be like https://host or http://host:port, with no more');
  return url;
}

/** The URL to which a key is appended. */
export function bucketUrl(options: S3Options, bucket: string): URL {
  if (!/^\w[\w.-]*$/.test(bucket))
    throw new DataxError('CONFIG', 'the name of a bucket has only letters, digits, ".", "-" and "_"');
  const url = endpointUrl(options);
  // A wildcard certificate covers only one label, and an IP address has no subdomains.
  const fitsHost = /^[a-z\d-]+$/.test(bucket) && !isIP(url.hostname.replace(/^\[|\]$/g, ''));
  if (options.pathStyleAccessEnabled || !fitsHost) url.pathname = `/${bucket}/`;
  else url.hostname = `${bucket}.${url.hostname}`;
  return url;
}
