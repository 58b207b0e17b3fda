// The conformance kit, `datax-ts/testing`. What is here must keep working in every later release.

export { awkwardRows } from './awkward.js';
export type { Check } from './check.js';
export { readerJobChecks, writerJobChecks } from './job-checks.js';
export { readerChecks, type ReaderCase } from './reader-checks.js';
export { transformerChecks, type TransformerCase } from './transformer-checks.js';
export { writerChecks, type WriterCase } from './writer-checks.js';
