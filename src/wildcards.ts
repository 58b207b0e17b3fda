/** Matches a path that is a pattern. */
export const WILDCARD = /[*?]/;

/** The source of a RegExp for a whole text, in which only `*` and `?` are special. `one` is what `?` stands for. */
export function wildcardSource(pattern: string, one = '.'): string {
  // A row of optional characters would be tried in every combination.
  const rowOf = (count: number): string => (one === '.?' ? `.{0,${count}}` : one.repeat(count));
  const source = pattern.replace(/\*+|\?+|[\\^$.+()[\]{}|]/g, (sign) =>
    sign[0] === '?' ? rowOf(sign.length) : sign[0] === '*' ? '.*' : `\\${sign}`,
  );
  return `^${source}$`;
}
