// Input past these limits is refused. They are stated in docs/jobs.md.

export const MAX_JOB_BYTES = 16 * 1024 * 1024;
export const MAX_JOB_DEPTH = 200;
export const MAX_JOB_VALUES = 200_000;
export const MAX_RECORD_BYTES = 512 * 1024 * 1024;
export const MAX_TASKS = 100_000;
