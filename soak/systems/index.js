// All that the soak knows of each system. Only `open` and one of `source` and `target` are required.
//
//   source, target   When it is drawn for that side: its `weight`, and the `modes` and `upkeeps` that it takes. It may
//                    narrow the `channels`, and the `upkeepModes`. Its `draw` gives what is random in such an end.
//   plugin           The start of its plugins' names, if that is not its own name.
//   servers          How to start each server that its rounds share. An end gets the first, unless it draws another.
//   startStandIn     Starts a server for one round alone, which then takes the place of the shared one.
//   open             Gives the store, by which a round fills or reads it.
//   env              What a job's process needs.
//   proxiedPort      The server's port behind the proxy, if that is not `port`. `alterReply` may change what comes back.
//   commit           What a job sends to commit, if the proxy can see it.
//   restart          Takes the server away for a while. With `canCrash`, it is also killed.
//   hasLocalLedger   Its ledger lies in the state folder, so two runs must share that. `hasLocalLocks` says so of a spool.
//   mayRepeat        Whether a row may show twice at this point.
//
// A system, its side, an end and a format may each limit the rows:
//   unfit, unfitTimes                      The columns that it cannot hold, and a pattern of such dates and times.
//   mostColumns, mostRows, mostCellBytes   The largest shape.
//   isPlain                                Its text has no quoting.

import { DATABASES } from './databases.js';
import { FOLDERS } from './folders.js';
import { SERVICES } from './services.js';

export const SYSTEMS = { ...DATABASES, ...FOLDERS, ...SERVICES };

export const systemOf = (end) => SYSTEMS[end.kind];
