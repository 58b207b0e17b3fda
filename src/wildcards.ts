/** Matches a path that is a pattern. */
export const WILDCARD = /[*?]/;

/** The source of a RegExp for a whole text, in which only `*` and `?` are special. `one` is what `?` stands for. */
export function wildcardSource(pattern: string, one = '.'): string {
  const source = pattern.replace(/\*+|[\\^$.+?()[\]{}|]/g, (sign) =>
    sign === '?' ? one : sign[0] === '*' ? '.*' : `\\${sign}`,
  );
  return `^${source}$`;
}
