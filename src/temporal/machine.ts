import { existsSync, readFileSync, readlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import { hashOf } from '../hash.js';

const MACHINE_ID = '/etc/machine-id';
const MOUNTS = '/proc/self/ns/mnt';

/** An id that is the same for all processes to which a path means the same file. */
export function machineId(): string {
  const id = existsSync(MACHINE_ID) && readFileSync(MACHINE_ID, 'utf8');
  return hashOf([hostname(), id, existsSync(MOUNTS) && readlinkSync(MOUNTS)], 12);
}

/** The queue that only this machine's workers take from. */
export function homeQueueOf(taskQueue: string): string {
  return `${taskQueue}@${machineId()}`;
}

/** This process, as Temporal lists it. */
export function temporalIdentity(): string {
  return `${process.pid}@${hostname()}@${machineId()}`;
}
