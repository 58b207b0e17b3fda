import { fileURLToPath } from 'node:url';

export const DATAX = fileURLToPath(new URL('../../bin/datax', import.meta.url));

/** Keeps jobs away from the developer's own connections.json and core.json. */
export const NO_CONFIG = { XDG_CONFIG_HOME: fileURLToPath(new URL('.', import.meta.url)), DATAX_CONFIG: '' };

/** Our environment for a child. An override of `undefined` unsets that variable. */
export function childEnv(overrides) {
  // Node spends 45 ms of every start on NODE_EXTRA_CA_CERTS.
  return { ...process.env, ...NO_CONFIG, NODE_EXTRA_CA_CERTS: undefined, ...overrides };
}
