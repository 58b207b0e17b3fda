import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';

export const isRoot = process.getuid() === 0;

/** Every copy of a program on PATH or in /usr/sbin, which ordinary users rarely have on their PATH. */
export function findPrograms(name) {
  const folders = [...(process.env.PATH ?? '').split(delimiter).filter(Boolean), '/usr/sbin'];
  return folders.map((folder) => join(folder, name)).filter((path) => existsSync(path));
}

export function requireProgram(name) {
  if (findPrograms(name).length === 0) throw new Error(`${name}: not found`);
}

/** Runs a program and returns its stdout. A failure's message is one line, to fit a skip notice. */
export async function runProgram(program, args, { cwd, env } = {}) {
  try {
    const options = { cwd, env: { ...process.env, ...env }, maxBuffer: Infinity };
    return (await promisify(execFile)(program, args, options)).stdout;
  } catch (error) {
    const reason = error.code === 'ENOENT' ? 'not found' : error.stderr?.trim().split('\n').at(-1);
    throw new Error(`${program}: ${reason || `failed with ${error.signal ?? error.code}`}`, { cause: error });
  }
}
