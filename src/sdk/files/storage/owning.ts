import { completeStorage } from '../../../storage/complete.js';
import type { Storage, StorageDriver } from '../../plugin/index.js';

export interface Destroyable {
  destroy?(): unknown;
}

/** Makes a reader or writer on a storage of its own, which is closed after it. */
export async function owning<Plugin extends Destroyable>(
  address: string,
  driver: StorageDriver & Required<Destroyable>,
  create: (storage: Storage) => Promise<Plugin>,
): Promise<Plugin> {
  const plugin = await create(completeStorage(address.split(':')[0], address, driver));
  return {
    ...plugin,
    async destroy() {
      try {
        await plugin.destroy?.();
      } finally {
        await driver.destroy();
      }
    },
  };
}
