import { fileURLToPath } from 'node:url';

export const DATAX = fileURLToPath(new URL('../../bin/datax', import.meta.url));

/** Keeps jobs away from the developer's own connections.json and core.json, and one without an endpoint away from Amazon. */
export const NO_CONFIG = {
  XDG_CONFIG_HOME: fileURLToPath(new URL('.', import.meta.url)),
  DATAX_CONFIG: '',
  AWS_ENDPOINT_URL: 'http://127.0.0.1:1',
  AWS_ENDPOINT_URL_S3: '',
  AWS_IGNORE_CONFIGURED_ENDPOINT_URLS: 'false',
};

/** For processes that run many short tests, which repay neither eager optimising nor threads that collect garbage. */
export const V8_FLAGS = [
  '--single-threaded-gc',
  '--min-semi-space-size=8',
  '--no-flush-bytecode',
  // Later versions have no such flag, and a cheaper compiler in between.
  ...(process.version.startsWith('v20.') ? ['--interrupt-budget=1500000'] : []),
];

/** Our environment for a child. An override of `undefined` unsets that variable. */
export function childEnv(overrides) {
  // Node spends 45 ms of every start on NODE_EXTRA_CA_CERTS.
  return { ...process.env, ...NO_CONFIG, NODE_EXTRA_CA_CERTS: undefined, ...overrides };
}
