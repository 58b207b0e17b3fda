import { createHash, randomBytes } from 'node:crypto';
import { existsSync, readFileSync, readlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import { attemptSuffix } from './attempt-id.js';

const PID_NAMESPACE = '/proc/self/ns/pid';

let self: { machine: string; started: string } | undefined;

/** A name that nobody else has, and from which `hasDied` can find this process. It is safe in a file name. */
export function newOwner(): string {
  const { machine, started } = identify();
  return `${machine}-${process.pid}-${started}-${randomBytes(4).toString('hex')}${attemptSuffix()}`;
}

/** This process, for people. */
export function describeProcess(): string {
  return `pid ${process.pid} on ${hostname()}`;
}

/** True only if that is certain, which it never is for another machine's process. */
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
