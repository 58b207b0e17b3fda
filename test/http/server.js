import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';

/**
 * A loopback server. `answer` gets `{ url, query, method, headers, body }` and the response. What it returns is sent, as
 * JSON unless it is text or bytes. `requests` has all that came.
 */
export async function startApi(answer, tls) {
  const requests = [];
  async function serve(incoming, response) {
    const { url, method, headers } = incoming;
    const query = Object.fromEntries(new URL(url, 'http://127.0.0.1').searchParams);
    const request = { url, query, method, headers, body: await text(incoming).catch(() => '') };
    requests.push(request);
    const result = await answer(request, response);
    if (result === undefined || result === response) return;
    response.end(typeof result === 'string' || Buffer.isBuffer(result) ? result : JSON.stringify(result));
  }
  const server = tls ? https.createServer(tls, serve) : http.createServer(serve);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  return {
    port,
    url: `${tls ? 'https' : 'http'}://127.0.0.1:${port}`,
    requests,
    close: () => server.close().closeAllConnections(),
  };
}
