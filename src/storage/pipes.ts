// Tells the local paths that are streams of bytes, and not files.

import { statSync, type Stats } from 'node:fs';
import { join, resolve } from 'node:path';

const STANDARD_STREAMS = ['/dev/stdin', '/dev/stdout', '/dev/stderr'];
const DESCRIPTOR = /^\/(?:dev|proc\/self)\/fd\/(\d+)$/;

/** The descriptor of this process that a path such as /dev/fd/63 stands for. A socket cannot be opened by that path. */
export function descriptorAt(path: string): number | undefined {
  const absolute = resolve(path);
  const number = Number(DESCRIPTOR.exec(absolute)?.[1] ?? STANDARD_STREAMS.indexOf(absolute));
  return number < 0 ? undefined : number;
}

/** Whether a reader's path is `-`, a named pipe, or a descriptor that is no file. */
export function isInputPipe(path: string): boolean {
  if (path === '-') return true;
  const stats = statsAt(path);
  if (!stats || stats.isFile() || stats.isDirectory()) return false;
  return stats.isFIFO() || descriptorAt(path) !== undefined;
}

/** The options by which a writer names its target. */
export interface OutputPath {
  path: string;
  fileName?: string;
  suffix?: string;
  singleFile?: boolean;
}

/** A writer's `path` or its single file, if that is `-`, or what no file may replace: a descriptor, a named pipe or a device. */
export function outputPipeOf({ path, fileName, suffix = '', singleFile }: OutputPath): string | undefined {
  if (path === '-' || isOutputPipe(path)) return path;
  const single = singleFile && fileName !== undefined ? join(path, fileName + suffix) : undefined;
  return single !== undefined && isOutputPipe(single) ? resolve(single) : undefined;
}

function isOutputPipe(path: string): boolean {
  const stats = statsAt(path);
  if (descriptorAt(path) !== undefined) return !stats?.isDirectory();
  return stats !== undefined && (stats.isFIFO() || stats.isCharacterDevice());
}

/** A path that cannot be looked at is left to the code for files, which reports it. */
function statsAt(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}
