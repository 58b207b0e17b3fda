// The public API, `datax-ts/http`.

export { Exchange, HttpPool, NetworkFault } from './client.js';
export { gathered, readResuming } from './downloads.js';
