import {
  BadValue,
  chooseCast,
  exactJson,
  formatDecimal,
  instantText,
  parseDecimal,
  PLAIN_TYPES,
  type Cell,
  type Column,
  type ColumnSettings,
  type Rule,
} from 'datax-ts/plugin';

export type ValueType = Pick<Column, 'type' | 'temporal' | 'float'>;

/** A Date has only milliseconds, so one that comes back unchanged stands for the text that it was made from. */
const exactDates = new WeakMap<Date, [time: number, text: string]>();

const kindOf = ({ type, temporal = 'datetime' }: ValueType): string => (type === 'date' ? temporal : type);

/** Converts single cells by the job's casts. */
export class Caster {
  private readonly known = new Map<string, Map<string, Rule[]>>();

  constructor(private readonly settings: ColumnSettings) {}

  cast(cell: Cell, from: ValueType, to: ValueType): Cell {
    if (cell === null) return null;
    const rules = this.rulesFor(from, to);
    if (rules.length === 0 && typeof cell === 'string' && to.type !== 'bytes') return cell;
    let bytes = Buffer.from(cell);
    for (const rule of rules) {
      const result = rule(bytes, 0, bytes.length, 0) ?? bytes;
      if (result !== bytes) bytes = Buffer.from(result);
    }
    return to.type === 'bytes' ? bytes : bytes.toString();
  }

  rulesFor(from: ValueType, to: ValueType): Rule[] {
    const source = kindOf(from);
    const target = kindOf(to);
    const known = this.known.get(source)?.get(target);
    if (known) return known;
    const rules = chooseCast({ name: 'the value', ...from }, { name: 'the result', ...to }, this.settings);
    this.known.set(source, (this.known.get(source) ?? new Map<string, Rule[]>()).set(target, rules));
    return rules;
  }
}

/** One value with its type, under the names of DataX's Column. A NULL gives null. */
export class ScriptColumn {
  constructor(
    readonly kind: ValueType,
    readonly cell: Cell,
    private readonly caster: Caster,
  ) {}

  /** From a JavaScript value, as the type `to` if that is given. */
  static of(value: unknown, caster: Caster, to?: ValueType): ScriptColumn {
    const [kind, cell] = value instanceof ScriptColumn ? [value.kind, value.cell] : natural(value, to);
    return new ScriptColumn(to ?? kind, to ? caster.cast(cell, kind, to) : cell, caster);
  }

  getType(): string {
    return this.kind.type.toUpperCase();
  }

  /** Numbers come as numbers only where that is exact. */
  getRawData(): unknown {
    const { type } = this.kind;
    if (type === 'long') return this.asLong();
    return type === 'bool' ? this.asBoolean() : this.cell;
  }

  asString(): string | null {
    return this.as(PLAIN_TYPES.string, String);
  }

  /** A bigint if a number could not hold it. */
  asLong(): number | bigint | null {
    return this.as(PLAIN_TYPES.long, (text) =>
      Number.isSafeInteger(Number(text)) ? Number(text) : BigInt(text),
    );
  }

  asBigInteger(): bigint | null {
    return this.as(PLAIN_TYPES.long, BigInt);
  }

  asDouble(): number | null {
    return this.as(PLAIN_TYPES.double, (text) => {
      const number = Number(text);
      const isExact =
        !/\d/.test(text) ||
        (Number.isFinite(number) &&
          formatDecimal(parseDecimal(String(number))) === formatDecimal(parseDecimal(text)));
      if (isExact || this.kind.float) return number;
      throw new BadValue(
        'a JavaScript number cannot hold all of its digits. Use asString() or asBigInteger()',
      );
    });
  }

  asBoolean(): boolean | null {
    return this.as(PLAIN_TYPES.bool, (text) => text === 'true');
  }

  asDate(): Date | null {
    return this.as(PLAIN_TYPES.instant, (text) => {
      const date = new Date(`${text.replace(' ', 'T')}Z`);
      exactDates.set(date, [date.getTime(), text]);
      return date;
    });
  }

  asBytes(): Cell {
    return this.caster.cast(this.cell, this.kind, PLAIN_TYPES.bytes);
  }

  toString(): string {
    return String(this.asString());
  }

  private as<T>(type: ValueType, read: (text: string) => T): T | null {
    const cell = this.caster.cast(this.cell, this.kind, type);
    return cell === null ? null : read(cell as string);
  }
}

/** DataX's column classes, by name. */
export function columnClasses(caster: Caster): Record<string, unknown> {
  const { string, long, double, bool, bytes, instant } = PLAIN_TYPES;
  const types = {
    StringColumn: string,
    LongColumn: long,
    DoubleColumn: double,
    BoolColumn: bool,
    BytesColumn: bytes,
    DateColumn: instant,
  };
  // A plain function may be called with `new`, and then gives what it returns.
  const classOf = (type: ValueType): unknown =>
    function (value: unknown) {
      return ScriptColumn.of(arguments.length === 0 ? null : value, caster, type);
    };
  return Object.fromEntries(Object.entries(types).map(([name, type]) => [name, classOf(type)]));
}

function natural(value: unknown, to?: ValueType): [ValueType, Cell] {
  if (value === undefined) throw new BadValue('the new value is undefined. For NULL, give null');
  if (value === null) return [PLAIN_TYPES.string, null];
  if (value instanceof Uint8Array) return [PLAIN_TYPES.bytes, value];
  if (value instanceof Date) {
    const [time, exact] = exactDates.get(value) ?? [];
    return [PLAIN_TYPES.instant, exact && time === value.getTime() ? exact : instantText(value)];
  }
  if (typeof value === 'boolean') return [PLAIN_TYPES.bool, String(value)];
  if (Object.is(value, -0) && to?.type === 'double') return [PLAIN_TYPES.double, '-0'];
  if (typeof value === 'bigint' || (typeof value === 'number' && Number.isSafeInteger(value)))
    return [PLAIN_TYPES.long, String(value)];
  if (typeof value === 'number' && Number.isInteger(value) && to?.type !== 'double')
    throw new BadValue('a number this large may have lost digits. Use asBigInteger() and bigints');
  if (typeof value === 'number') return [PLAIN_TYPES.double, String(value)];
  const text = typeof value === 'string' ? value : exactJson(value);
  if (!text.isWellFormed()) throw new BadValue('the text has half of a character that counts as two');
  return [PLAIN_TYPES.string, text];
}
