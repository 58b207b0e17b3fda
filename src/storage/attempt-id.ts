// The processes of a distributed run. Their owner names say who replaces whom, so nobody waits for a lock to grow old.

/** A control step is group 0 of its round, and comes before the round's task groups. */
export interface AttemptId {
  /** In hex. */
  run: string;
  round: number;
  group: number;
  attempt: number;
}

const SUFFIX = /-([\da-f]+)\.(\d+)\.(\d+)\.(\d+)$/;

let own: AttemptId | undefined;

/** Makes this process part of a distributed run, for good. */
export function setAttemptId(attemptId: AttemptId): void {
  own = attemptId;
}

/** Whether this process is part of a distributed run. */
export function isDistributed(): boolean {
  return own !== undefined;
}

/** The end of this process's owner names. */
export function attemptSuffix(): string {
  return own ? `-${own.run}.${own.round}.${own.group}.${own.attempt}` : '';
}

/** Negative if this process replaces that owner, positive if the reverse, 0 if neither. Undefined if it is of another run. */
export function compareAttempt(owner = ''): number | undefined {
  const [, run, round, group, attempt] = SUFFIX.exec(owner) ?? [];
  if (!own || run !== own.run) return undefined;
  return Number(round) - own.round || (Number(group) === own.group ? Number(attempt) - own.attempt : 0);
}

/** It may still be alive, but its work has been given to another. */
export function isReplaced(owner: string): boolean {
  return (compareAttempt(owner) ?? 0) < 0;
}
