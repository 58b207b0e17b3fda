import * as form from '../../../kernel/wasm/profile-codes.js';
import { CELL_BYTES, Workspace } from '../../../kernel/workspace.js';
import type { TextWindow } from '../../plugin/format.js';
import { DataxError, type Schema } from '../../plugin/index.js';
import type { CellRun, CellWatcher } from '../../plugin/inference.js';
import { looseName } from '../read/column-specs.js';
import { withPlainNumbers } from './formatted-numbers.js';
import {
  holds,
  isRespelled,
  merged,
  NO_VALUES,
  readsFormatted,
  typeOf,
  type Profile,
  type Terms,
} from './types.js';

const LONGEST_SHOWN = 60;

type Run = CellRun<TextWindow>;

/** Each column's profile, by its `looseName`. */
export type Profiles = [name: string, profile: Profile][];

/** The profiles of one schema's columns, as the kernel takes them, and their place in this turn of the workspace. */
interface Table {
  numbers: Int32Array;
  place: number;
  turn: number;
}

/** Notes the forms of the cells that a format finds. */
export class Profiler implements CellWatcher<TextWindow> {
  readonly dropsRows: boolean = true;
  /** The text whose cells it saw last. */
  text?: TextWindow;
  protected readonly seeds: Map<string, Profile>;
  private readonly tables = new Map<Schema, Table>();
  private readonly bits: number;

  constructor(
    protected readonly terms: Terms,
    seeds: Profiles,
  ) {
    this.seeds = new Map(seeds);
    this.bits =
      (terms.readsJson ? form.READS_JSON : 0) |
      (terms.readsDates ? form.READS_DATES : 0) |
      (holds(terms, 'anyJson') ? 0 : form.CHECKS_NESTED);
  }

  get profiles(): Profiles {
    const found = [...this.tables].map(([schema, { numbers }]) =>
      schema.map(({ name }, column): Profiles[number] => [looseName(name), profileIn(numbers, column)]),
    );
    return mergedProfiles([[...this.seeds], ...found]);
  }

  watch(run: Run): void {
    this.text = run.text;
    const { numbers } = this.tableOf(run);
    const changed = this.profile(run, 0, run.rowCount);
    if (changed) numbers.set(changed);
  }

  /** What these rows make of the table's numbers, if they change any. The table itself stays as it is. */
  protected profile(run: Run, from: number, count: number): Int32Array | undefined {
    const { workspace, bytes, cells, schema } = run;
    const { numbers, place } = this.tableOf(run);
    const first = readsFormatted(this.terms)
      ? withPlainNumbers(run, from, count)
      : cells + from * schema.length * CELL_BYTES;
    const placed = workspace.numbersAt(place, numbers.length);
    placed.set(numbers);
    const hasChanged = workspace.run((kernel) =>
      kernel.profileColumns(bytes, first, count, schema.length, place, place + numbers.byteLength, this.bits),
    );
    return hasChanged ? placed : undefined;
  }

  protected tableOf({ schema, workspace }: Run): Table {
    let table = this.tables.get(schema);
    if (!table) {
      const numbers = Int32Array.from(schema.flatMap(({ name }) => this.seedOf(name)));
      this.tables.set(schema, (table = { numbers, place: 0, turn: -1 }));
    }
    if (table.turn !== Workspace.turn) [table.place] = workspace.reserve(table.numbers.byteLength);
    table.turn = Workspace.turn;
    return table;
  }

  protected seedOf(name: string): Profile {
    return this.seeds.get(looseName(name)) ?? NO_VALUES;
  }
}

/** Fails at the first value under which its column would have got another type than it has. */
export class TypeGuard extends Profiler {
  override readonly dropsRows = false;

  override watch(run: Run): void {
    const changed = this.profile(run, 0, run.rowCount);
    if (!changed) return;
    const { numbers } = this.tableOf(run);
    if (this.misfitIn(run.schema, changed) < 0) return numbers.set(changed);
    for (let row = 0; row < run.rowCount; row++) {
      const next = this.profile(run, row, 1);
      const column = next ? this.misfitIn(run.schema, next) : -1;
      if (column >= 0) throw this.refusal(run, row, column);
      if (next) numbers.set(next);
    }
  }

  private misfitIn(schema: Schema, numbers: Int32Array): number {
    const choiceOf = (profile: Profile): string => {
      const type = typeOf(profile, this.terms);
      return JSON.stringify([type, type.type === 'date' && isRespelled(profile, this.terms)]);
    };
    return schema.findIndex(
      ({ name }, column) => choiceOf(profileIn(numbers, column)) !== choiceOf(this.seedOf(name)),
    );
  }

  private refusal(run: Run, row: number, column: number): DataxError {
    const { workspace, bytes, cells, schema, text } = run;
    const { name } = schema[column];
    const [start, end] = workspace.numbersAt(cells + (row * schema.length + column) * CELL_BYTES, 2);
    const value = workspace.bytes.toString('utf8', bytes + start, bytes + end);
    const shown = JSON.stringify(value.length > LONGEST_SHOWN ? `${value.slice(0, LONGEST_SHOWN)}…` : value);
    const { inferred } = typeOf(this.seedOf(name), this.terms);
    const declaration = JSON.stringify({ [name]: 'string' });
    const problem = `${shown} in column "${name}" does not fit ${inferred}, the type that was inferred from earlier rows`;
    const advice = `Declare the type, as with "columnTypes": ${declaration} in the reader, or --set 'reader.columnTypes=${declaration}' in datax copy`;
    return text.problem(
      run.lineOf(row),
      `${problem}. ${advice}. If this job has created a table, drop that first`,
      'INFERENCE',
    );
  }
}

export function mergedProfiles(lists: Profiles[]): Profiles {
  const all = new Map<string, Profile>();
  for (const [name, profile] of lists.flat()) all.set(name, merged(all.get(name) ?? NO_VALUES, profile));
  return [...all];
}

function profileIn(numbers: Int32Array, column: number): Profile {
  return [...numbers.subarray(column * form.PROFILE_NUMBERS, (column + 1) * form.PROFILE_NUMBERS)] as Profile;
}
