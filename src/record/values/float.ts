import { Workspace } from '../../kernel/workspace.js';

/** The shortest text of a 64-bit float. `String` alone would drop the sign of -0. */
export function formatFloat64(value: number): string {
  return Object.is(value, -0) ? '-0' : String(value);
}

/** The shortest text that MySQL reads back as this 32-bit float. Whole numbers keep every digit. */
export function formatFloat32(value: number): string {
  if (Math.fround(value) !== value) return formatFloat64(value);
  const workspace = Workspace.current();
  const token = workspace.run((kernel) => kernel.floatToken(value));
  return workspace.bytes.toString('latin1', token + 4, token + 4 + workspace.view.getUint32(token, true));
}
