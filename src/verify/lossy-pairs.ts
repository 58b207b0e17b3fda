import { DataxError } from '../errors.js';
import { describeDeclaration, type Column } from '../record/column.js';
import { SURE_DIGITS } from '../record/decimal.js';
import type { Steps } from '../steps/steps.js';
import { withTargetReader } from './read-back.js';

/** Warns of each column of an existing target that cannot hold every value of its source's type. */
export async function warnOfLossyPairs(steps: Steps): Promise<void> {
  const { writer, transformers } = steps.plugins;
  if (!writer.readBack) return;
  const tooFine =
    steps.content.writer.options.round === true
      ? 'are rounded'
      : 'are dirty, unless the writer has "round": true';
  for (const schema of transformers?.columns(steps.schemas) ?? steps.schemas) {
    await withTargetReader(steps, schema, ({ label, schema: target }) => {
      for (const [index, from] of schema.entries()) {
        const to = target[index];
        const losses = [
          typeLoss(from, to, tooFine),
          from.nullable && to.nullable === false && 'NULL is dirty',
        ].filter(Boolean);
        const pair = `"${from.name}" (${describeDeclaration(from)}) goes into ${label}.${to.name} (${describeDeclaration(to)})`;
        if (losses.length > 0) steps.log.warn(`${pair}: ${losses.join(', and ')}.`);
      }
      return Promise.resolve();
    }).catch((error: unknown) => {
      if (!(error instanceof DataxError) || steps.environment.signal.aborted) throw error;
      // Verification would be refused too.
      if (error.code === 'SQL' && steps.environment.config.setting.verify)
        throw new DataxError('SQL', `verify cannot read the target: ${error.message}`);
      // The writer has passed, so a missing table is one that the job creates.
      if (error.code === 'SQL') steps.log.warn(`The target's types were not compared: ${error.message}`);
      else if (error.code !== 'SCHEMA' && error.code !== 'CONNECT') throw error;
    });
  }
}

/** What becomes of the values that do not fit, if there can be any. `tooFine` is what becomes of too many digits. */
function typeLoss(from: Column, to: Column, tooFine: string): string | undefined {
  if (from.declared && from.declared === to.declared && from.dialect === to.dialect) return undefined;
  // A file's values have no declared range.
  const isDeclared = from.dialect !== undefined;
  if (from.type === 'date' && to.type === 'date') return timeLoss(from, to, tooFine);
  if (!isDeclared) return undefined;
  if (to.type === 'string' || to.type === 'bytes') {
    const longest = from.type === 'string' || from.type === 'bytes' ? (from.length ?? Infinity) : 0;
    // No value is longer than a record may be.
    const limit = to.length !== undefined && to.length < 2 ** 28 ? to.length : Infinity;
    return longest > limit ? `values longer than ${limit} are dirty` : undefined;
  }
  if (from.type === 'string')
    return `text that is no ${to.temporal ?? (to.type === 'bool' ? 'boolean' : 'number')} is dirty`;
  if (from.type !== 'long' && from.type !== 'double') return undefined;
  return to.type === 'bool' ? 'numbers other than 0 and 1 are dirty' : numberLoss(from, to, tooFine);
}

function timeLoss(from: Column, to: Column, tooFine: string): string | undefined {
  if (to.temporal === 'date')
    return from.temporal === 'date' ? undefined : 'a time of day other than midnight is dirty';
  if (
    to.temporal === 'time' &&
    from.temporal === 'time' &&
    to.dialect === 'postgresql' &&
    from.dialect !== to.dialect
  )
    return 'times below zero or past 24 hours are dirty';
  if ((from.scale ?? 0) > (to.scale ?? Infinity))
    return `seconds with more than ${to.scale} decimals ${tooFine}`;
  const isUnixTime = ({ nativeType, temporal }: Column): boolean =>
    nativeType === 'timestamp' && temporal === 'instant';
  return isUnixTime(to) && !isUnixTime(from) ? 'times before 1970 or after 2038 are dirty' : undefined;
}

function numberLoss(from: Column, to: Column, tooFine: string): string | undefined {
  if (to.float) {
    const digits = from.float ? SURE_DIGITS[from.float] : wholeDigits(from) + (from.scale ?? 0);
    return digits > SURE_DIGITS[to.float]
      ? `values with more digits than its floating-point numbers hold ${tooFine}`
      : undefined;
  }
  const decimals = from.type === 'long' ? 0 : (from.scale ?? Infinity);
  if (to.type === 'long' && decimals > 0) return 'values with a fraction are dirty';
  if (decimals > (to.scale ?? Infinity)) return `values with more than ${to.scale} decimals ${tooFine}`;
  if (to.unsigned && !from.unsigned && from.nativeType !== 'bit') return 'negative values are dirty';
  return largest(from) > largest(to) ? 'values out of its range are dirty' : undefined;
}

function largest({ bits, unsigned, precision, scale = 0, nativeType, length = 64 }: Column): number {
  if (nativeType === 'bit') return 2 ** length;
  if (bits !== undefined) return 2 ** (unsigned ? bits : bits - 1);
  return precision === undefined ? Infinity : 10 ** (precision - scale);
}

function wholeDigits(column: Column): number {
  return Math.ceil(Math.log10(largest(column)));
}
