// Loaded before the recorded release, so that what it stores names no real host, and is old on any date.

import { syncBuiltinESMExports } from 'node:module';
import os from 'node:os';

os.hostname = () => 'released';
syncBuiltinESMExports();

const realNow = Date.now;
const now = () => realNow() - Number(process.env.CLOCK_BEHIND_MS);
globalThis.Date = new Proxy(Date, {
  construct: (RealDate, values) => new RealDate(...(values.length > 0 ? values : [now()])),
  get: (RealDate, key) => (key === 'now' ? now : RealDate[key]),
});
