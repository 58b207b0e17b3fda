export const PROGRESS_TABLE = 'datax_progress';
export const AT_LEAST_ONCE =
  'To accept repeated rows after a crash, set job.setting.delivery to "at-least-once"';
