import { onTestFinished } from 'vitest';
import { openProxy } from './open-proxy.js';

/** An `openProxy` that is closed when the current test finishes. */
export async function startProxy(server, alter) {
  const proxy = await openProxy(server, alter);
  onTestFinished(proxy.close);
  return proxy;
}
