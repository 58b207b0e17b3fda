import { BadValue, type Batch, type Rule, type Schema } from 'datax-ts/plugin';
import { DelimitedEncoder, NO_BYTE, type RowEncoder } from 'datax-ts/files';

const NUL = 0x00;
const APOSTROPHE = 0x27;
const SEMICOLON = 0x3b;
const BACKSLASH = 0x5c;
// The mysql client drops or stops at the last three.
const MYSQL_ESCAPES: Record<string, string> = { '\\': '\\\\', '\0': '\\0', '\r': '\\r', '\x1a': '\\Z' };
// eslint-disable-next-line no-control-regex -- the keys above
const ESCAPED_IN_MYSQL = /[\\\0\r\x1a]/g;

export const escapeForMysql: Rule = (bytes, start, end) => {
  for (let at = start; at < end; at++)
    if (bytes[at] <= 0x1a || bytes[at] === BACKSLASH)
      return bytes.toString('utf8', start, end).replace(ESCAPED_IN_MYSQL, (sign) => MYSQL_ESCAPES[sign]);
  return undefined;
};

export function refuseUnsafe(takesBackslash: boolean): Rule {
  return (bytes, start, end) => {
    for (let at = start; at < end; at++) {
      if (bytes[at] === NUL) throw new BadValue('standard SQL cannot hold a NUL character');
      if (bytes[at] === BACKSLASH && !takesBackslash)
        throw new BadValue('databases differ about a backslash. Set "sqlDialect" to mysql or standard');
    }
    return undefined;
  };
}

/**
 * Writes rows as quoted CSV whose line break ends one statement and starts the next. The rules above leave no NUL in a
 * value, so a NUL in place of each semicolon shows where a commit may follow.
 */
export class StatementEncoder implements RowEncoder {
  private readonly commit: Buffer;
  private uncommitted = 0;
  private current?: { start: string; values: DelimitedEncoder };

  constructor(
    private readonly statementStart: (schema: Schema) => string,
    private readonly lineDelimiter: string,
    private readonly commitSize: number,
  ) {
    this.commit = Buffer.from(`commit;${lineDelimiter}`);
  }

  encode(batch: Batch, refuse: Parameters<RowEncoder['encode']>[1]): Buffer[] {
    if (batch.rowCount === 0) return [];
    const start = this.statementStart(batch.schema);
    const lines = this.valuesAfter(start).encode(batch, refuse);
    const startBytes = Buffer.from(start);
    const endLength = Buffer.byteLength(`;${this.lineDelimiter}`);
    const pieces: Buffer[] = [startBytes];
    let taken = 0;
    for (let at = 0; at < lines.length; at += startBytes.length) {
      at = lines.indexOf(NUL, at);
      lines[at] = SEMICOLON;
      at += endLength;
      this.uncommitted = (this.uncommitted + 1) % this.commitSize;
      if (this.uncommitted > 0) continue;
      pieces.push(lines.subarray(taken, at), this.commit);
      taken = at;
    }
    return [...pieces, lines.subarray(taken, -startBytes.length)];
  }

  end(): Buffer[] {
    return this.uncommitted > 0 ? [this.commit] : [];
  }

  private valuesAfter(start: string): DelimitedEncoder {
    if (this.current?.start === start) return this.current.values;
    const values = new DelimitedEncoder({
      delimiter: Buffer.from(','),
      lineBreak: Buffer.from(`)\0${this.lineDelimiter}${start}`),
      nullText: Buffer.from('NULL'),
      quote: APOSTROPHE,
      alwaysQuote: true,
      backslash: false,
      comment: NO_BYTE,
      mayBeReadAsCsv: false,
    });
    this.current = { start, values };
    return values;
  }
}
