import { DataxError } from '../errors.js';
import type { Steps } from '../engine/steps/steps.js';
import type { Source } from '../sdk/plugin/source.js';

function whyNotReadAgain({ policy }: Source): string {
  return policy.hasNoFiles
    ? 'its reader gives each row to one run only'
    : 'the files of a spool are gone once they are loaded';
}

/** Refuses a job whose target need not equal its source, or cannot be read. */
export function assertVerifiable({ plugins, content, environment }: Steps): void {
  const { reader, writer, transformers } = plugins;
  const refuse = (cause: string): never => {
    throw new DataxError('CONFIG', `this job cannot be verified: ${cause}`);
  };
  if (environment.config.repairs && environment.config.setting.dryRun)
    throw new DataxError('CONFIG', '--repair changes the target, and the job sets dryRun');
  if (transformers) refuse('its transformers may change or drop rows');
  if (!writer.readBack) refuse(`what ${content.writer.name} writes cannot be read back`);
  if (reader.source) refuse(whyNotReadAgain(reader.source));
  else if (reader.remember && !environment.config.onlyVerifies && !writer.mirrors?.())
    refuse(
      'its target also holds the rows of earlier runs. "datax verify JOB" compares all of the source with it',
    );
}

/** Refuses a job whose source cannot be read again for its keys. */
export function assertMirrorable({ plugins: { reader, writer } }: Steps): void {
  if (reader.source && writer.mirrors?.())
    throw new DataxError(
      'CONFIG',
      `deleteMissing compares the target with all of the source, and ${whyNotReadAgain(reader.source)}`,
    );
}
