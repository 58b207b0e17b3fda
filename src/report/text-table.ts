// Every job prints these tables, so they do without a package that it would have to load.

// A terminal shows each of these characters two cells wide.
const WIDE =
  /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Hangul}\p{Emoji_Presentation}\u3000-\u303f\uff01-\uff60]/gu;

export function widthOf(text: string): number {
  return [...text.replace(WIDE, '..')].length;
}

/** Rows as aligned text. The first `textColumns` columns are aligned left, the rest right. */
export function table(rows: string[][], textColumns: number): string {
  const widths = rows[0].map((_, column) =>
    rows.reduce((most, row) => Math.max(most, widthOf(row[column] ?? '')), 0),
  );
  const pad = (cell: string, column: number): string => {
    const gap = ' '.repeat(Math.max(0, (widths[column] ?? 0) - widthOf(cell)));
    return column < textColumns ? cell + gap : gap + cell;
  };
  return rows.map((row) => `  ${row.map(pad).join('  ')}`.trimEnd()).join('\n');
}
