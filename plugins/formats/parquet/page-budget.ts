const LEAST_PAGE_LIMIT = 128 << 20;
const PAGES_IN_ALL = 8;

/** Bounds what the lengths in a file can make one reader allocate: for one page, and for those of all columns. */
export class PageBudget {
  private readonly pageLimit: number;
  private readonly held = new Map<object, number>();
  private total = 0;

  constructor(maxRecordBytes: number) {
    this.pageLimit = Math.max(LEAST_PAGE_LIMIT, maxRecordBytes);
  }

  /** Call it before allocating. The bytes replace those that `owner` held before. */
  claim(owner: object, bytes: number): void {
    this.total += bytes - (this.held.get(owner) ?? 0);
    this.held.set(owner, bytes);
    const advice = 'If the file is sound, raise maxRecordBytes';
    if (bytes > this.pageLimit)
      throw new Error(`a page needs ${bytes} bytes, and the limit is ${this.pageLimit}. ${advice}`);
    if (this.total > this.pageLimit * PAGES_IN_ALL)
      throw new Error(`the pages of one row need over ${this.pageLimit * PAGES_IN_ALL} bytes. ${advice}`);
  }
}
