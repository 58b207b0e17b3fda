import { hash } from 'node:crypto';
import { compileFunction } from 'node:vm';
import {
  BadValue,
  convertOrReport,
  DataxError,
  defineTransformer,
  messageOf,
  type Schema,
} from 'datax-ts/plugin';
import { Caster, columnClasses } from './columns.js';
import { ScriptOutput, type Outcome } from './output.js';
import { ScriptRecord } from './record.js';

const MAY_CHANGE_COLUMNS = /\b(setColumn|addColumn|set)\b/;

const hashWith = (algorithm: string) => (text: string) => hash(algorithm, text);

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
  function assertStaysTyped(schema: Schema, outcomes: Outcome[]): void {
    for (const [index, { name, type }] of schema.entries()) {
      if (type !== 'string' && outcomes[index].isChanged) typed.set(index, type);
      if (type === 'string' && typed.has(index) && outcomes[index].hasValues)
        throw new DataxError(
          'CONFIG',
          `the code gives "${name}" ${typed.get(index)} values in some rows and text in others. Give it one type`,
        );
    }
  }

  return {
    columns: (input) => (MAY_CHANGE_COLUMNS.test(code) ? undefined : input),
    batch(input, dirty) {
      let output: ScriptOutput | undefined;
      for (let row = 0; row < input.rowCount; row++) {
        const record = new ScriptRecord(input, row, caster);
        try {
          if (!run(record)) continue;
        } catch (error) {
          if (
            error instanceof ReferenceError ||
            (error instanceof TypeError && error.message.endsWith('is not a function'))
          )
            throw new DataxError('CONFIG', `the code is wrong: ${error.message}`);
          dirty(input, row, { reason: messageOf(error) });
          continue;
        }
        (output ??= new ScriptOutput(input, record.getColumnNumber())).add(record);
      }
      output ??= new ScriptOutput(input, input.schema.length);
      const made = output.schema();
      assertStaysTyped(made, output.outcomes);
      const key = JSON.stringify(made);
      const schema = schemas.get(key) ?? made;
      schemas.set(key, schema);
      const { texts, columns } = output.finish(schema, caster);
      return convertOrReport(texts, schema, columns, { dirty });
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
