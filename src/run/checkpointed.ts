export { checkRun } from './check-run.js';
export { CheckpointedTask } from '../task/checkpointed/checkpointed-task.js';
export { checkFeed } from './drainer.js';
export { runFeed } from './feed-run.js';
export { ResumableRun } from './resumable-run.js';
