export interface Entry {
  path: string;
  kind: 'file' | 'folder' | 'other';
  size: number;
  modifiedMs: number;
}

/** Bytes in order. A chunk's memory may be reused once the next is asked for. */
export type Chunks = AsyncIterable<Buffer>;

export interface ByteSink {
  /** The caller may reuse `bytes` once this resolves. */
  write(bytes: Buffer): Promise<void>;
  /** Resolves when every byte is durable. */
  close(): Promise<void>;
  /** Lets go of the file, in whatever state it is. */
  abort(): Promise<void>;
}

/** A place that holds files. Formats and compression see no more of it than this. */
export interface Storage {
  /** Undefined if nothing has that path. */
  stat(path: string): Promise<Entry | undefined>;
  list(folder: string): Promise<Entry[]>;
  /** Exactly the bytes from `start` up to `end`. A file that ends sooner is an error. */
  read(path: string, start: number, end: number): Chunks;
  /** Fails if the file exists. */
  create(path: string): Promise<ByteSink>;
  /** Makes its parents too. */
  makeFolder(path: string): Promise<void>;
  /** Replaces `to` in one step. */
  rename(from: string, to: string): Promise<void>;
  /** Makes the renames into a folder durable. */
  syncFolder(path: string): Promise<void>;
  /** Removes a file or a whole folder, if it is there. */
  remove(path: string): Promise<void>;
}
