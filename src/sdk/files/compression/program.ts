import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { messageOf } from '../../../errors.js';
import { DataxError, type Chunks } from '../../plugin/index.js';

/** Filters bytes through a program. Even a warning from it is an error. */
export async function* throughProgram(program: string, args: string[], input: Readable): Chunks {
  const child = spawn(program, args);
  try {
    await once(child, 'spawn').catch((error: unknown) => {
      throw new DataxError('CONFIG', `the ${program} program is needed on the PATH (${messageOf(error)})`);
    });
    const ending = Promise.allSettled([
      pipeline(input, child.stdin),
      text(child.stderr),
      once(child, 'close'),
    ]);
    yield* child.stdout;
    const [feeding, stderr] = await ending;
    if (feeding.status === 'rejected' && feeding.reason instanceof DataxError) throw feeding.reason;
    const complaint = stderr.status === 'fulfilled' ? stderr.value.trim().split('\n')[0] : '';
    if (complaint || child.exitCode !== 0)
      throw new Error(complaint || `${program} ended with ${child.signalCode ?? child.exitCode}`);
    if (feeding.status === 'rejected') throw feeding.reason;
  } finally {
    child.kill();
    input.destroy();
  }
}
