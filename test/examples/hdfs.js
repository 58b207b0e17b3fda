import { expect, test } from 'vitest';
import { queryFile } from '../support/duckdb.js';
import { examples, parsed } from './manual.js';
import { impatient, PRINTER, printedBy, terminal } from './running.js';

/** For a suite that has a cluster. */
export function testHdfsExamples(hdfs) {
  test("the manual's writer", async () => {
    const [text] = examples('docs/hdfs.md', 'json');
    const folder = await hdfs.folderWith();
    const content = parsed(text, { 'hdfs://namenode:8020': hdfs.rpc, '/warehouse': folder });
    const { cwd } = terminal({ 'orders.csv': 'id,total\n7,1.5\n' });
    await printedBy(content, { cwd, args: ['-p', '-Ddt=0401'] });
    const [written] = await hdfs.contentsOf(`${folder}/orders/dt=0401`);
    expect(await queryFile(written, 'select id, total from read_parquet(FILE)')).toEqual([['7', '1.50']]);
  });

  test('datax copy', async () => {
    const url = hdfs.rpc + (await hdfs.folderWith({ 'a.csv': 'id,note\n7,x\n' }));
    const script = `datax copy -q ${url}/a.csv ${url}/b.parquet && datax copy ${url}/b.parquet -`;
    expect(await terminal().run(script)).toBe('id,note\n7,x\n');
  });

  test("the manual's spool", async () => {
    const [text] = examples('docs/hdfs.md#a-spool-on-hdfs', 'json');
    const folder = await hdfs.folderWith({ 'orders/a.csv': '7,x\n' });
    const reader = impatient(parsed(text, { 'hdfs://namenode:8020': hdfs.rpc, '/landing': folder }));
    expect(await printedBy({ reader, writer: PRINTER })).toBe('7\tx\n');
    expect(await hdfs.visibleIn(`${folder}/loaded`)).toHaveLength(1);
  });
}
