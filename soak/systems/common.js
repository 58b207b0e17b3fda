import { orSkip } from '../../test/support/servers/installations.js';

/** The modes that load all the rows in one run. */
export const WHOLE = ['plain', 'resume'];
export const ALL_MODES = [...WHOLE, 'incremental', 'spool'];

/** A plain job starts over, so it must clear its target. A spool and an increment never do. */
export const drawClearing = (dice, mode, share) =>
  mode === 'plain' || (mode === 'resume' && dice.chance(share));

export const stoppedBy = (signal) => ({ restart: (server) => server.restart(signal), canCrash: true });

/** Starts a server, if its `program` can be installed. */
export const installed = (program, start, settings) => async () => {
  const installation = await orSkip(program, program.findOrInstall);
  return installation && start(installation, settings);
};
