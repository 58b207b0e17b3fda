import { execFileSync } from 'node:child_process';
import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { orSkip } from '../test/support/servers/installations.js';
import { createScratchSpace } from '../test/support/servers/scratch-space.js';

/** A program cannot be installed, and one line has said so. */
export class Unavailable extends Error {}

/** The servers, tables and files for one number of rows. Each is made when a trial first needs it, and kept. */
export class Stage {
  notes = [];
  #made = [];
  #space = createScratchSpace('bench');
  #cleanups = [this.#space.remove];

  constructor(rows) {
    this.rows = rows;
  }

  /** The result of `fixture(stage, ...args)`, which is called once for the same arguments. */
  use(fixture, ...args) {
    const key = [fixture, ...args];
    const known = this.#made.find((made) => made.key.every((part, index) => part === key[index]));
    if (known) return known.result;
    const result = Promise.resolve(fixture(this, ...args)).then((value) => {
      // What the set-up left unwritten would slow down every commit.
      execFileSync('sync');
      return value;
    });
    this.#made.push({ key, result });
    return result;
  }

  /** What `program.findOrInstall()` gives. */
  install(program) {
    return this.use(installed, program);
  }

  /** An empty folder, in place of the last one of that name. */
  freshFolder(name) {
    const folder = join(this.#space.folder, name);
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder);
    return folder;
  }

  onClose(cleanup) {
    this.#cleanups.push(cleanup);
  }

  async close() {
    await Promise.allSettled(this.#made.map(({ result }) => result));
    for (const cleanup of this.#cleanups.toReversed()) await cleanup();
  }
}

async function installed(stage, program) {
  const found = await orSkip(program, () => program.findOrInstall());
  if (found === undefined) throw new Unavailable();
  return found;
}
