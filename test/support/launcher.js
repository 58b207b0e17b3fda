import { fileURLToPath } from 'node:url';

export const DATAX = fileURLToPath(new URL('../../bin/datax', import.meta.url));

/** Our environment for a child. An override of `undefined` unsets that variable. */
export function childEnv(overrides) {
  // Node spends 45 ms of every start on NODE_EXTRA_CA_CERTS.
  return { ...process.env, NODE_EXTRA_CA_CERTS: undefined, ...overrides };
}
