import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { prefixWith } from '../storage/s3-support.js';
import { queryFile } from '../support/duckdb.js';
import { examples, parsed } from './manual.js';
import { impatient, PRINTER, printedBy, terminal } from './running.js';

const AMAZON = '"https://s3.eu-west-1.amazonaws.com"';

/** For a suite that has a server. */
export function testS3Examples(s3) {
  const endpoint = () => `"${s3.options.endpoint}", "pathStyleAccessEnabled": true`;
  const login = (name) => ({
    [`${name}_ACCESS_ID`]: s3.options.accessId,
    [`${name}_ACCESS_KEY`]: s3.options.accessKey,
  });

  test("the manual's copy", async () => {
    const [text] = examples('docs/s3.md', 'json');
    const prefix = await prefixWith(s3, { '2024-01.csv.gz': gzipSync('id,note\n7,x\n') });
    const content = parsed(text, {
      [AMAZON]: endpoint(),
      'http://127.0.0.1:9000': s3.options.endpoint,
      '"shop"': `"${s3.bucket}"`,
      '"lake"': `"${s3.bucket}"`,
      '"orders/': `"${prefix}/`,
      '"out/': `"${prefix}/`,
    });
    await printedBy(content, { env: { ...login('S3'), ...login('LAKE') } });
    const [key] = await s3.keys(`${prefix}/orders__`);
    expect(await queryFile(await s3.get(key), 'select id, note from read_parquet(FILE)')).toEqual([
      ['7', 'x'],
    ]);
  });

  test("datax copy, with Amazon's variables", async () => {
    const prefix = await prefixWith(s3, { 'a.csv.gz': gzipSync('id,note\n7,x\n') });
    const { endpoint, accessId, accessKey } = s3.options;
    const env = { AWS_ENDPOINT_URL: endpoint, AWS_ACCESS_KEY_ID: accessId, AWS_SECRET_ACCESS_KEY: accessKey };
    const url = `s3://${s3.bucket}/${prefix}`;
    await terminal().run(`datax copy '${url}/*.csv.gz' ${url}/b.jsonl`, env);
    expect(String(await s3.get(`${prefix}/b.jsonl`))).toBe('{"id":7,"note":"x"}\n');
  });

  test("the manual's spool", async () => {
    const [text] = examples('docs/s3.md#a-spool-on-s3', 'json');
    const prefix = await prefixWith(s3, { 'inbox/a.csv': '7,x\n' });
    const ours = {
      [AMAZON]: endpoint(),
      's3://shop': `s3://${s3.bucket}/${prefix}`,
      '/archive': `/${prefix}/archive`,
    };
    const reader = impatient(parsed(text, ours));
    expect(await printedBy({ reader, writer: PRINTER }, { env: login('S3') })).toBe('7\tx\n');
    expect(await s3.keys(`${prefix}/archive/`)).toHaveLength(1);
  });
}
