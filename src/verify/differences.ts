import { crc32 } from 'node:zlib';
import type { Batch } from '../record/batch.js';
import { Sums, type Sign } from './checksums.js';
import { BUCKETS, textOf, type Comparison } from './comparison.js';

const MOST_BUCKETS = 64;
const MOST_CELLS_KEPT = 300_000;
const MOST_RANGES_SHOWN = 10;
const MOST_ROWS_SHOWN = 5;
const LONGEST_VALUE = 80;

interface KeptRow {
  place: string;
  cells: (string | null)[];
  /** A checksum of each cell, which tells long values apart. */
  sums: number[];
  inSource: number;
  inTarget: number;
}

/** The second pass, which finds where two sides differ: by ranges of keys, and row by row in some buckets. */
export class Differences {
  private readonly boundaries: string[];
  private readonly ranges: Sums;
  private readonly extents: [low: string, high: string][] = [];
  private readonly examined: Set<number>;
  private readonly examinesAll: boolean;
  private readonly kept = new Map<string, KeptRow>();
  private readonly compare: (a: string, b: string) => number;

  constructor(private readonly first: Comparison) {
    const { columns, rangeColumn, samples, buckets, rowsSeen } = first;
    const isNumber = ['long', 'double'].includes(columns[rangeColumn].type);
    this.compare = (a, b) => (isNumber && Number(a) - Number(b)) || (a < b ? -1 : Number(a > b));
    this.boundaries = [...new Set(samples)].sort(this.compare);
    this.ranges = new Sums(this.boundaries.length + 1);
    const differing = buckets.differing();
    const affordable = Math.floor(MOST_CELLS_KEPT / ((rowsSeen / BUCKETS + 1) * columns.length));
    this.examined = new Set(differing.slice(0, Math.min(MOST_BUCKETS, Math.max(1, affordable))));
    this.examinesAll = this.examined.size === differing.length;
  }

  add(batch: Batch, sign: Sign): void {
    const { hashes, bucketOf } = this.first.hash(batch);
    for (let row = 0; row < batch.rowCount; row++) {
      const place = this.first.placeOf(batch, row);
      const range = this.rangeOf(place);
      this.ranges.add(range, hashes, row, sign);
      const extent = (this.extents[range] ??= [place, place]);
      if (this.compare(place, extent[0]) < 0) extent[0] = place;
      if (this.compare(place, extent[1]) > 0) extent[1] = place;
      if (!this.examined.has(bucketOf(row))) continue;
      const id = `${hashes[row * 2]} ${hashes[row * 2 + 1]}`;
      const kept = this.kept.get(id) ?? keep(batch, row, place);
      kept[sign > 0 ? 'inSource' : 'inTarget']++;
      this.kept.set(id, kept);
    }
  }

  /** The differences, as sentences for people. */
  describe(): string[] {
    const rows = [...this.kept.values()]
      .filter(({ inSource, inTarget }) => inSource !== inTarget)
      .sort((a, b) => this.compare(a.place, b.place));
    const ranges = this.describeRanges(rows);
    if (ranges.length === 0) return ['A second pass found no difference, so one side is being written to.'];
    const more = ranges.length > MOST_RANGES_SHOWN ? `, and ${ranges.length - MOST_RANGES_SHOWN} more` : '';
    const { columns, rangeColumn } = this.first;
    const byKey = new Map<string, KeptRow[]>();
    for (const row of rows) byKey.set(this.nameOf(row), [...(byKey.get(this.nameOf(row)) ?? []), row]);
    return [
      `They differ where ${columns[rangeColumn].name} is ${ranges.slice(0, MOST_RANGES_SHOWN).join(', ')}${more}.`,
      ...[...byKey]
        .slice(0, MOST_ROWS_SHOWN)
        .map(([name, versions]) => `${name}: ${this.verdictOn(versions)}`),
    ];
  }

  private describeRanges(rows: KeptRow[]): string[] {
    const spans: { last: number; low: string; high: string }[] = [];
    for (const range of this.ranges.differing()) {
      const known = this.examinesAll ? rows.filter(({ place }) => this.rangeOf(place) === range) : [];
      const [low, high] =
        known.length > 0 ? [known[0].place, known[known.length - 1].place] : this.extents[range];
      const before = spans.at(-1);
      if (before?.last === range - 1) Object.assign(before, { last: range, high });
      else spans.push({ last: range, low, high });
    }
    const shown = (place: string): string => this.show(this.first.rangeColumn, place);
    return spans.map(({ low, high }) => (low === high ? shown(low) : `${shown(low)} to ${shown(high)}`));
  }

  private verdictOn(versions: KeptRow[]): string {
    const source = versions.find(({ inSource }) => inSource > 0);
    const target = versions.find((version) => version.inTarget > 0 && version !== source);
    if (source && target) {
      const changed = [...source.sums.keys()].filter((column) => source.sums[column] !== target.sums[column]);
      const change = (column: number): string => {
        const [was, is] = [source, target].map(({ cells }) => this.show(column, cells[column]));
        const { name } = this.first.columns[column];
        return was === is
          ? `${name} differs after ${was}`
          : `${name} is ${was} in the source and ${is} in the target`;
      };
      return changed.slice(0, 3).map(change).join('; ');
    }
    const [{ inSource, inTarget }] = versions;
    if (inSource > 0 && inTarget > 0)
      return `${inSource} time(s) in the source and ${inTarget} in the target`;
    return inSource > 0 ? 'missing from the target' : 'only in the target';
  }

  private nameOf({ cells }: KeptRow): string {
    const { key, columns } = this.first;
    const shown = (column: number): string => this.show(column, cells[column]);
    if (key.length === 0) return `(${[...cells.keys()].slice(0, 20).map(shown).join(', ')})`;
    return key.map((column) => `${columns[column].name} = ${shown(column)}`).join(', ');
  }

  private show(column: number, cell: string | null): string {
    if (cell === null) return 'NULL';
    return this.first.columns[column].type === 'string' || cell === '' ? JSON.stringify(cell) : cell;
  }

  private rangeOf(place: string): number {
    let low = 0;
    for (let high = this.boundaries.length; low < high;) {
      const middle = (low + high) >> 1;
      if (this.compare(this.boundaries[middle], place) <= 0) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

function keep(batch: Batch, row: number, place: string): KeptRow {
  const columns = [...batch.schema.keys()];
  const sumOf = (column: number): number => {
    const cell = batch.cell(row, column);
    return cell === null ? -1 : crc32(cell);
  };
  const cells = columns.map((column) => textOf(batch, row, column, LONGEST_VALUE));
  return { place, cells, sums: columns.map(sumOf), inSource: 0, inTarget: 0 };
}
