import { fileURLToPath } from 'node:url';

/** A path inside the installed package. This file and the bundles both lie one folder below its root. */
export function homePath(relative: string): string {
  return fileURLToPath(new URL(`../${relative}`, import.meta.url));
}
