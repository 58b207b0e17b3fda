// A line at the end of a terminal's output that is redrawn in place, and makes way for all other output.

import { printable } from '../log/printable.js';

const REFRESH_MS = 250;
const BAR_CELLS = 20;
const SEPARATOR = ' | ';
// The cursor rests at the line's start, where a terminal's echo of ^C overwrites only this margin.
const MARGIN = '  ';
// This also erases the second half of a line that a narrowed terminal has wrapped.
const ERASE = '\r\x1b[J';
const [WRAP_OFF, WRAP_ON] = ['\x1b[?7l', '\x1b[?7h'];

/** Shows the parts that `describe` gives, without those at the end that do not fit. Returns how to remove the line. */
export function showStatusLine(describe: () => string[]): () => void {
  const { stdout, stderr } = process;
  const toTerminal = stderr.write.bind(stderr);
  let shown = '';
  let isAtLineStart = true;
  const draw = (text: string): void => {
    if (text || shown) toTerminal(text ? `${ERASE}${WRAP_OFF}${MARGIN}${text}${WRAP_ON}\r` : ERASE);
    shown = text;
  };

  const restores = [stdout, stderr]
    .filter(({ isTTY }) => isTTY)
    .map((stream) => {
      const write = stream.write.bind(stream);
      stream.write = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
        const text = shown;
        draw('');
        const result = write(chunk, ...(rest as []));
        if (chunk.length > 0) isAtLineStart = chunk.at(-1) === (typeof chunk === 'string' ? '\n' : 10);
        if (isAtLineStart) draw(text);
        return result;
      };
      return () => void (stream.write = write);
    });
  const timer = setInterval(() => {
    if (isAtLineStart) draw(fit(describe(), (stderr.columns || 80) - MARGIN.length - 1));
  }, REFRESH_MS);

  return () => {
    clearInterval(timer);
    for (const restore of restores) restore();
    draw('');
  };
}

function fit(parts: string[], width: number): string {
  const line = printable(parts.join(SEPARATOR));
  if (line.length <= width) return line;
  // A long last part is cut if some of it fits, since it is a sentence or a list and not a figure.
  const before = parts.slice(0, -1);
  const hasRoom = before.join(SEPARATOR).length + BAR_CELLS < width;
  return hasRoom || before.length === 0 ? `${line.slice(0, Math.max(0, width - 1))}…` : fit(before, width);
}

export function formatBar(fraction: number): string {
  const cells = Math.floor(fraction * BAR_CELLS);
  return `${'█'.repeat(cells).padEnd(BAR_CELLS, '░')} ${Math.floor(fraction * 100)}%`;
}

export function formatDuration(seconds: number): string {
  const whole = Math.ceil(seconds);
  if (whole < 60) return `${whole}s`;
  const minutes = Math.floor(whole / 60);
  return minutes < 60 ? `${minutes}m ${whole % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}
