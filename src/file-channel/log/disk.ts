import * as fs from 'node:fs';
import { rm } from 'node:fs/promises';
import { promisify } from 'node:util';
import { syncPath } from '../../storage/durable.js';

/** An open file. A change is durable only after `sync`. */
export interface DiskFile {
  /** Returns how much it read, which is less only at the end of the file. */
  read(into: Uint8Array, at: number): number;
  write(parts: Uint8Array[], at: number): void;
  size(): number;
  truncate(size: number): void;
  sync(): Promise<void>;
  close(): void;
}

/** All that a log needs of a file system. A name is made or removed durably only by `syncFolder`. */
export interface Disk {
  /** Opens a file, and creates it if it is missing. */
  open(path: string): DiskFile;
  exists(path: string): boolean;
  /** The names in a folder. A missing folder has none. */
  names(folder: string): string[];
  makeFolder(path: string): void;
  remove(path: string): Promise<void>;
  syncFolder(path: string): Promise<void>;
}

const datasync = promisify(fs.fdatasync);

// Reads and writes only copy to and from the page cache, so they stay on this thread.
export const localDisk: Disk = {
  open(path) {
    const file = fs.openSync(path, fs.constants.O_RDWR | fs.constants.O_CREAT, 0o600);
    return {
      read(into, at) {
        let done = 0;
        for (let count = 1; count > 0 && done < into.length; done += count)
          count = fs.readSync(file, into, done, into.length - done, at + done);
        return done;
      },
      write(parts, at) {
        for (const part of parts) {
          for (let done = 0; done < part.length;)
            done += fs.writeSync(file, part, done, part.length - done, at + done);
          at += part.length;
        }
      },
      size: () => fs.fstatSync(file).size,
      truncate: (size) => fs.ftruncateSync(file, size),
      sync: () => datasync(file),
      close: () => fs.closeSync(file),
    };
  },
  exists: (path) => fs.existsSync(path),
  names: (folder) => (fs.existsSync(folder) ? fs.readdirSync(folder) : []),
  makeFolder: (path) => void fs.mkdirSync(path, { recursive: true, mode: 0o700 }),
  remove: (path) => rm(path, { recursive: true, force: true }),
  syncFolder: syncPath,
};
