// A SQLite file has one writer at a time, and a job that waits for it gives up after a minute. So jobs take turns.

import type { JobConfig } from '../../config/job-config.js';
import { mapTexts } from '../../json.js';
import type { PluginSpec } from '../../loader/catalog.js';
import { canonical } from '../job-files.js';

const SQLITE_URL = /^\s*jdbc:sqlite:(?:file:)?([^?]+)/i;

export interface FileUse {
  path: string;
  writes: boolean;
}

/** A job that watches never ends, so it takes no turn. */
export function sqliteFilesOf({ contents }: JobConfig): FileUse[] {
  const uses: FileUse[] = [];
  const add = ({ options }: PluginSpec, writes: boolean): unknown =>
    mapTexts(options, (text) => {
      const path = SQLITE_URL.exec(text)?.[1];
      if (path) uses.push({ path: canonical(path), writes });
      return text;
    });
  for (const { reader, writer } of contents) {
    if (reader.options.watch) return [];
    add(reader, false);
    add(writer, true);
  }
  return uses;
}

export class Turns {
  private readonly taken = new Set<{ files: FileUse[]; ended: Promise<unknown> }>();

  /** Queues a job until `ended`. Resolves when the jobs that came before it have left its files. */
  async take(files: FileUse[], ended: Promise<unknown>): Promise<void> {
    const clashes = ({ path, writes }: FileUse): boolean =>
      files.some((own) => own.path === path && (own.writes || writes));
    const earlier = [...this.taken].filter((turn) => turn.files.some(clashes));
    const turn = { files, ended };
    this.taken.add(turn);
    void ended.then(() => this.taken.delete(turn));
    await Promise.all(earlier.map((other) => other.ended));
  }
}
