export { checkFeed, checkRun } from './check-run.js';

export { runFeed } from './feed-run.js';
export { ResumableRun } from './resumable-run.js';
