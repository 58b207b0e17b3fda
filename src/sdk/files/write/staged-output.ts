import { randomUUID } from 'node:crypto';
import { basename } from 'node:path';
import type { Writer } from '../../plugin/index.js';
import type { FileTarget, OutputFiles } from './output-files.js';
import { Staging } from './staging.js';

export type Output = Required<Pick<Writer<FileTarget>, 'check' | 'prepare' | 'targets' | 'open' | 'post'>> &
  Pick<Writer<FileTarget>, 'destroy'>;

/** Without checkpoints: files grow out of sight, and move into view once every task has succeeded. */
export function stagedOutput(files: OutputFiles): Output {
  const { storage, singleName, context } = files;
  const { singleFile, writeMode } = context.options;
  // Only the job's own thread ever creates this folder.
  const staging = new Staging(storage, files.folder);
  let names: string[] = [];
  let parts: string[] = [];
  return {
    check: async () => files.refuseConflict(await files.existing()),
    async prepare() {
      await staging.create();
      await staging.clearAbandoned(context.log);
    },
    targets(count) {
      const unique = Array.from({ length: count }, () => files.nameWith(randomUUID().replaceAll('-', '_')));
      const isPart = singleFile && count > 1;
      if (isPart) files.rows.assertJoinable();
      names = singleFile ? [singleName] : unique;
      parts = isPart ? unique.map((name) => staging.pathOf(name)) : [];
      return (isPart ? unique : names).map((name) => ({ path: staging.pathOf(name), isPart }));
    },
    open: async (task, target) => files.rows.writeTo(await files.create(target), task, target),
    async post() {
      if (parts.length > 0)
        await files.join(parts, staging.pathOf(singleName), (part) => storage.remove(part));
      const earlier = await files.existing();
      files.refuseConflict(earlier);
      context.signal.throwIfAborted();
      await staging.publish(names);
      if (writeMode !== 'truncate') return;
      for (const { path } of earlier) if (basename(path) !== singleName) await storage.remove(path);
    },
    destroy: () => staging.remove(),
  };
}
