import type { Workspace } from './workspace.js';

/** Where an encoder keeps its result while it is being written, since the workspace soon serves another. */
export class OutputBuffer {
  private bytes = Buffer.alloc(0);

  /** Takes bytes that lie in the workspace. What it returns is valid until the next call. */
  take(workspace: Workspace, result: Buffer): Buffer {
    if (workspace.isSpent) return result;
    if (result.length > this.bytes.length)
      this.bytes = Buffer.allocUnsafeSlow(2 ** Math.ceil(Math.log2(result.length)));
    return this.bytes.subarray(0, result.copy(this.bytes));
  }
}

const outputs = new WeakMap<object, OutputBuffer>();

/** The buffer of a connection, which outlives the tasks that use it. */
export function outputOf(owner: object): OutputBuffer {
  const output = outputs.get(owner) ?? new OutputBuffer();
  outputs.set(owner, output);
  return output;
}
