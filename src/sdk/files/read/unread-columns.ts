const MOST_NAMES = 1000;

/** Gathers the names of the columns that files have and a job does not read, such as one that a vendor has added. */
export class UnreadColumns {
  private readonly names = new Set<string>();

  add(names: string[]): void {
    for (const name of names) if (this.names.size < MOST_NAMES) this.names.add(name.trim());
  }

  list(): string[] {
    return [...this.names];
  }
}
