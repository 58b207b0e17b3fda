import type { DataxError } from '../../../plugin/index.js';
import { isChosenByName, placeFinder, STRING, type ColumnSpec } from './column-specs.js';
import type { PlacedSpec } from './layout.js';

const MOST_SHOWN = 200;

export function everyField(count: number): ColumnSpec[] {
  return Array.from({ length: count }, (_, index) => ({ type: STRING, index, isUntyped: true }));
}

/** Gives each column its field and its name. `header` is empty for a file without one. */
export function placeColumns(
  specs: ColumnSpec[],
  header: string[],
  problem: (message: string) => DataxError,
  holder: 'header' | 'file' = 'header',
): PlacedSpec[] {
  const placesOf = placeFinder(specs.some(isChosenByName) ? header : []);
  return specs.map((spec, column) => {
    if (!isChosenByName(spec))
      return { ...spec, name: spec.name ?? (header[spec.index ?? -1]?.trim() || `column${column}`) };
    const places = placesOf(spec.name);
    if (places.length === 1) return { ...spec, index: places[0] };
    if (places.length > 1)
      throw problem(`the ${holder} has "${spec.name}" twice. Choose that column by "index"`);
    const shown = JSON.stringify(header).slice(0, MOST_SHOWN);
    const advice =
      holder === 'file'
        ? 'Check the name'
        : 'Check the name and fieldDelimiter, and set skipLines if there are titles above the header';
    throw problem(`the ${holder} has no "${spec.name}", only ${shown}. ${advice}`);
  });
}
