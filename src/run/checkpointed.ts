export { checkRun } from './check-run.js';
export { checkFeed } from './drainer.js';
export { runFeed } from './feed-run.js';
export { ResumableRun } from './resumable-run.js';
