import { createHash } from 'node:crypto';
import { compileFunction } from 'node:vm';
import {
  BadValue,
  BatchBuilder,
  DataxError,
  defineTransformer,
  messageOf,
  type Batch,
  type Column,
  type Schema,
} from 'datax-ts/plugin';
import { Caster, columnClasses, type ValueType } from './columns.js';
import { ScriptRecord } from './record.js';

const MAY_CHANGE_COLUMNS = /\b(setColumn|addColumn|set)\b/;

const hashWith = (algorithm: string) => (text: string) => createHash(algorithm).update(text).digest('hex');

export default defineTransformer<{ code: string }>(({ options: { code }, columnSettings }) => {
  const caster = new Caster(columnSettings);
  const scope = { ...columnClasses(caster), md5: hashWith('md5'), sha1: hashWith('sha1') };
  const script = compile(code, Object.keys(scope)).bind(undefined, ...Object.values(scope));
  const schemas = new Map<string, Schema>();
  const typed = new Map<number, string>();
  let width: number | undefined;

  /** Whether the row is kept. A mistake in the code fails the job, and any other error only the row. */
  function run(record: ScriptRecord): boolean {
    const result = script(record);
    if (result !== null && result !== record)
      throw new ReferenceError('it must end in "return record", or "return null" to drop the row');
    if (result && (width ??= record.getColumnNumber()) !== record.getColumnNumber())
      throw new BadValue(`the row has ${record.getColumnNumber()} column(s), but the first had ${width}`);
    return result !== null;
  }

  /** A target that was made for numbers would turn the text "007" into 7. */
  function assertStaysTyped(schema: Schema, records: ScriptRecord[]): void {
    for (const [index, { name, type }] of schema.entries()) {
      if (type !== 'string' && records.some(({ changed }) => changed[index])) typed.set(index, type);
      if (
        type === 'string' &&
        typed.has(index) &&
        records.some((record) => record.getColumn(index).cell !== null)
      )
        throw new DataxError(
          'CONFIG',
          `the code gives "${name}" ${typed.get(index)} values in some rows and text in others. Give it one type`,
        );
    }
  }

  return {
    columns: (input) => (MAY_CHANGE_COLUMNS.test(code) ? undefined : input),
    batch(input, dirty) {
      const kept: ScriptRecord[] = [];
      for (let row = 0; row < input.rowCount; row++) {
        const record = new ScriptRecord(input, row, caster);
        try {
          if (run(record)) kept.push(record);
        } catch (error) {
          if (
            error instanceof ReferenceError ||
            (error instanceof TypeError && error.message.endsWith('is not a function'))
          )
            throw new DataxError('CONFIG', `the code is wrong: ${error.message}`);
          dirty(input, row, {
            reason: messageOf(error),
          });
        }
      }
      const made = schemaOf(input.schema, kept);
      assertStaysTyped(made, kept);
      const key = JSON.stringify(made);
      if (!schemas.has(key)) schemas.set(key, made);
      return batchOf(input, kept, schemas.get(key) ?? made, caster);
    },
  };
});

function compile(code: string, names: string[]): (...values: unknown[]) => unknown {
  try {
    return compileFunction(code, [...names, 'record'], { filename: 'dx_js' }) as (
      ...values: unknown[]
    ) => unknown;
  } catch (error) {
    throw new DataxError('CONFIG', `the code is not JavaScript: ${messageOf(error)}`);
  }
}

/** A column that was set has the type of its values, or is text if they differ. */
function schemaOf(input: Schema, records: ScriptRecord[]): Schema {
  const hasKey = input.every(
    ({ keyIndex }, index) => keyIndex === undefined || records.every(({ changed }) => !changed[index]),
  );
  return Array.from({ length: records.at(0)?.getColumnNumber() ?? input.length }, (_, index): Column => {
    const { name = `column${index}` } = input.at(index) ?? {};
    if (records.every(({ changed }) => !changed[index]))
      return hasKey ? input[index] : { ...input[index], keyIndex: undefined };
    let common: ValueType | undefined;
    for (const { changed } of records) {
      if (changed[index]?.cell === null) continue;
      const { type, temporal } = changed[index]?.kind ?? input[index];
      if (!common || (common.type === type && common.temporal === temporal)) common = { type, temporal };
      else
        common = {
          type: [common.type, type].every((one) => one === 'long' || one === 'double') ? 'double' : 'string',
        };
    }
    return { name, ...(common ?? { type: 'string' }), sessionZone: input.at(index)?.sessionZone };
  });
}

function batchOf(input: Batch, records: ScriptRecord[], schema: Schema, caster: Caster): Batch {
  const { bytes, offsets, origin } = input;
  const builder = new BatchBuilder(schema);
  for (const record of records) {
    for (const [index, column] of schema.entries()) {
      const source = input.schema.at(index);
      const at = (record.row * input.schema.length + index) * 2;
      if (record.changed[index] ?? (source?.type !== column.type || source.temporal !== column.temporal)) {
        const { cell, kind } = record.getColumn(index);
        builder.addCell(caster.cast(cell, kind, column));
      } else if (offsets[at] < 0) builder.addCell(null);
      else builder.addBytes(bytes, offsets[at], offsets[at + 1]);
    }
    builder.endRow();
  }
  return builder.finish(undefined, origin && ((row) => origin(records[row].row)));
}
