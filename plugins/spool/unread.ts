import { UnreadColumns } from 'datax-ts/files';

// These go into a file's checkpoint. A new column is usually the last.
const MOST_STORED_NAMES = 20;
const LONGEST_STORED_NAME = 100;

/** Also keeps each file's unread columns until the file is loaded, so that `datax status` can name them afterwards. */
export class UnreadByFile extends UnreadColumns {
  private readonly byFile = new Map<string, string[]>();

  note(path: string, names: string[]): void {
    const stored = names.slice(-MOST_STORED_NAMES).map((name) => name.trim().slice(0, LONGEST_STORED_NAME));
    this.add(names);
    this.byFile.set(path, stored);
  }

  /** Gives the names that were noted for a file, and forgets them. */
  take(path: string): string[] | undefined {
    const names = this.byFile.get(path);
    this.byFile.delete(path);
    return names;
  }
}
