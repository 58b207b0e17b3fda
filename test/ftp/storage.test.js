import { describe, expect, test } from 'vitest';
import { describeStorage } from '../storage/conformance.js';
import { FLAVORS } from '../support/servers/ftp-flavors.js';
import { isFtpAvailable } from '../support/servers/ftp.js';
import { openStorage, useServer } from './helpers.js';

describe.runIf(await isFtpAvailable()).each(Object.keys(FLAVORS))('%s', (flavor) => {
  const server = useServer(flavor);
  describeStorage(flavor, () => ({ storage: openStorage(server), root: server.root }));

  test('of two consumers on one machine that make a lock at the same moment, one gets it', async () => {
    const lock = `${server.root}/contested`;
    const outcomes = await Promise.all(['a', 'b'].map((name) => openStorage(server).createText(lock, name)));
    expect(outcomes.toSorted()).toEqual([false, true]);
  });
});
