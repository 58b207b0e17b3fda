// Owner names, which say whose a claim or a lock is. In a distributed run they also say which process replaces which,
// so nobody waits for a lock to grow old.

import { createHash, randomBytes } from 'node:crypto';
import { existsSync, readFileSync, readlinkSync } from 'node:fs';
import { hostname } from 'node:os';

/** A process of a distributed run. A control step is group 0 of its round, and comes before its task groups. */
export interface AttemptId {
  /** The run's id, in hex. */
  run: string;
  round: number;
  group: number;
  attempt: number;
}

const PID_NAMESPACE = '/proc/self/ns/pid';
const SUFFIX = /-([\da-f]+)\.(\d+)\.(\d+)\.(\d+)$/;

let own: AttemptId | undefined;
let self: { machine: string; started: string } | undefined;

/** A name that nobody else has, and from which `hasDied` can find this process. It is safe in a file name. */
export function newOwner(): string {
  const { machine, started } = identify();
  const suffix = own ? `-${own.run}.${own.round}.${own.group}.${own.attempt}` : '';
  return `${machine}-${process.pid}-${started}-${randomBytes(4).toString('hex')}${suffix}`;
}

/** This process, for people. */
export function describeProcess(): string {
  return `pid ${process.pid} on ${hostname()}`;
}

/** Whether an owner's process has ended. True only if that is certain, which it never is for another machine's process. */
export function hasDied(owner: string): boolean {
  const [machine, pid, started] = owner.split('-');
  if (machine !== identify().machine) return false;
  try {
    process.kill(Number(pid), 0);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ESRCH') return true;
  }
  // A killed process keeps its id until its parent collects it, and then another may get it.
  const status = statusOf(pid);
  return status !== undefined && (status.state === 'Z' || status.started !== started);
}

/** Whether a process is stopped by a signal or a debugger. Only Linux tells. */
export function isSuspended(pid: number): boolean {
  return statusOf(String(pid))?.state.toUpperCase() === 'T';
}

/** Makes this process part of a distributed run, for good. */
export function setAttemptId(attemptId: AttemptId): void {
  own = attemptId;
}

/** Whether this process is part of a distributed run. */
export function isDistributed(): boolean {
  return own !== undefined;
}

/** Negative if this process replaces that owner, positive if the reverse, 0 if neither. Undefined if it is of another run. */
export function compareAttempt(owner = ''): number | undefined {
  const [, run, round, group, attempt] = SUFFIX.exec(owner) ?? [];
  if (!own || run !== own.run) return undefined;
  return Number(round) - own.round || (Number(group) === own.group ? Number(attempt) - own.attempt : 0);
}

/** Whether an owner's work has been given to this process. The owner may still be alive. */
export function isReplaced(owner: string): boolean {
  return (compareAttempt(owner) ?? 0) < 0;
}

function identify(): NonNullable<typeof self> {
  if (self) return self;
  // Containers may share a host name and yet not see each other's processes.
  const namespace = existsSync(PID_NAMESPACE) ? readlinkSync(PID_NAMESPACE) : '';
  const machine = createHash('sha256').update(`${hostname()} ${namespace}`).digest('hex').slice(0, 12);
  return (self = { machine, started: statusOf('self')?.started ?? '0' });
}

function statusOf(pid: string): { state: string; started: string } | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    return { state: fields[0], started: fields[19] };
  } catch {
    return undefined;
  }
}
