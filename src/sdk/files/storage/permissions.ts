import type { ByteSink } from '../../plugin/index.js';

/** An upload may open its file again, so a read-only file has this bit until it is complete. */
export const OWNER_WRITES = 0o200;

/** A sink whose file gets its final mode once it is closed. */
export function settingMode(sink: ByteSink, setMode: () => Promise<unknown>): ByteSink {
  return {
    write: (bytes) => sink.write(bytes),
    abort: () => sink.abort(),
    async close() {
      await sink.close();
      await setMode();
    },
  };
}
