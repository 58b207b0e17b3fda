import { onTestFinished } from 'vitest';
import { openProxy } from './open-proxy.js';

/** An `openProxy` that is closed when the current test finishes. */
export async function startProxy(server) {
  const proxy = await openProxy(server);
  onTestFinished(proxy.close);
  return proxy;
}
