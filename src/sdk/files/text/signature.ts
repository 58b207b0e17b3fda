import { DataxError } from '../../plugin/index.js';
import type { Charset } from './charset.js';

// These only ever refuse a file that is not what the job declares. Nothing is read on a guess.

const ARCHIVES = {
  gzip: /^1f8b08/,
  bzip2: /^425a683[1-9](314159265359|177245385090)/,
  zip: /^504b0304/,
  zstd: /^28b52ffd/,
};
const ENCODINGS = {
  'UTF-8': /^efbbbf/,
  'UTF-16LE': /^fffe|^((?!00)..00){3}/,
  'UTF-16BE': /^feff|^(00(?!00)..){3}/,
};

/** Says what is wrong, if these first bytes are those of another format. */
export type OtherFormat = (head: Buffer) => string | undefined;

function misdeclared(actual: string, { name }: Charset): DataxError {
  return new DataxError('SCHEMA', `the file is ${actual}, not ${name}. Set "encoding": "${actual}"`);
}

/** Tests a file's first bytes, and returns the name of the Unicode form that they show, if any. */
export function checkSignature(
  firstChunk: Buffer,
  charset: Charset,
  otherFormat?: OtherFormat,
): string | undefined {
  const head = firstChunk.toString('hex', 0, 10);
  const shown = (kinds: Record<string, RegExp>): string | undefined =>
    Object.keys(kinds).find((kind) => kinds[kind].test(head));
  const archive = shown(ARCHIVES);
  if (archive) {
    const advice = archive === 'zip' ? ', or save it as CSV if it is a workbook' : '';
    throw new DataxError('SCHEMA', `the file is ${archive} data. Set "compress": "${archive}"${advice}`);
  }
  const problem = otherFormat?.(firstChunk);
  if (problem) throw new DataxError('SCHEMA', problem);
  const encoding = shown(ENCODINGS);
  if (encoding && !encoding.replace('-', '').toLowerCase().startsWith(charset.id))
    throw misdeclared(encoding, charset);
  if (!encoding && charset.id === 'utf16') {
    const advice = 'Set "encoding" to UTF-16LE or UTF-16BE, if it is UTF-16 at all';
    throw new DataxError('SCHEMA', `the file has no byte-order mark. ${advice}`);
  }
  return encoding;
}
