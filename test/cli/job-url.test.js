import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { fetchJob } from '../../src/config/source.js';
import { streamJob } from '../fixtures/probe.js';
import { runCommand } from '../support/datax.js';

const sending = (job) => (_, response) => response.end(JSON.stringify(job));

/** Serves on loopback until the test ends, and gives the address. */
async function serve(handler) {
  const server = createServer(handler).listen(0, '127.0.0.1');
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, 'listening');
  return `127.0.0.1:${server.address().port}`;
}

test.each([
  ['/instance/42/config.xml', '-1', 42],
  ['/inner/job/43/config', '-1', 43],
  ['/inner/job/43/config', '5', 5],
  ['/job.json', '-1', 0],
])('%s with -jobid %s runs as job %d', async (path, flag, id) => {
  const { code, stdout } = await runCommand([
    '-job',
    `HTTP://${await serve(sending(streamJob()))}${path}`,
    '-jobid',
    flag,
  ]);
  expect([code, stdout]).toEqual([0, expect.stringContaining(`[job-${id}]`)]);
});

test('a login in the URL is sent, and shown in no error', async () => {
  let authorization;
  const address = await serve((request, response) => {
    ({ authorization } = request.headers);
    response.writeHead(403).end();
  });
  const { code, stderr } = await runCommand([`http://ann:Plum%404471@${address}/job?token=Pear-9`]);
  expect([code, authorization]).toEqual([1, `Basic ${btoa('ann:Plum@4471')}`]);
  expect(stderr).toContain(`http://ann:******@${address}/job?token=******`);
  expect(stderr).toContain('the server answered 403');
});

test.each([
  ['breaks off', (_, response) => response.write('{', () => response.destroy()), '[JOB_SOURCE]'],
  ['is too large', (_, response) => response.end(Buffer.alloc(17 << 20)), 'limit of 16 MiB'],
])('an answer that %s fails the job', async (_, handler, problem) => {
  expect(await runCommand([`http://${await serve(handler)}/`])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(problem),
  });
});

test('an answer that stalls times out', async () => {
  const url = `http://${await serve((_, response) => response.write('{'))}/`;
  await expect(fetchJob(url, 100, new AbortController().signal)).rejects.toThrow(
    'no complete answer within 100 ms',
  );
});

test('a job from a URL reads the environment only with --trust-url', async () => {
  const url = `http://${await serve(sending(streamJob({ reader: { column: [{ value: '${env:CITY}' }] } })))}/`;
  const options = { env: { CITY: 'Oslo' } };
  expect(await runCommand([url], options)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('--trust-url'),
  });
  expect(await runCommand([url, '--trust-url', '-q'], options)).toMatchObject({ code: 0, stdout: 'Oslo\n' });
});
