import { FileType, parseList } from 'basic-ftp';
import { DataxError } from 'datax-ts/plugin';
import { oneLine, type Listed } from './session.js';

const KINDS = {
  [FileType.File]: 'file',
  [FileType.Directory]: 'folder',
  [FileType.SymbolicLink]: 'link',
  [FileType.Unknown]: 'other',
} as const;

/** Line by line, since the library passes over lines that it cannot read, and their files would go missing. */
export function parseListing(text: string, command: string): Listed[] {
  if (text && !text.endsWith('\n'))
    throw new DataxError('IO', 'the listing was cut short', { transient: true });
  const lines = text.split(text.endsWith('\r\n') ? '\r\n' : '\n').filter(Boolean);
  return lines.flatMap(command === 'MLSD' ? fromFacts : fromColumns);
}

/** A time as MDTM and MLST give it, in whole seconds. */
export function parseTime(digits = ''): number | undefined {
  const iso = digits.replace(/^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d).*/s, '$1-$2-$3T$4:$5:$6Z');
  return Date.parse(iso) || undefined;
}

function fromFacts(line: string): Listed[] {
  const [, facts = '', name = ''] = /^(.*?;) (.*)$/s.exec(line) ?? [];
  const fact = (key: string): string | undefined => new RegExp(`(?:^|;)${key}=([^;]*)`, 'i').exec(facts)?.[1];
  const type = fact('type')?.toLowerCase();
  if (type === 'cdir' || type === 'pdir') return [];
  if (!type || (type === 'file' && !/^\d{1,15}$/.test(fact('size') ?? ''))) throw unknownForm(line);
  const kind = type === 'file' ? type : type === 'dir' ? 'folder' : /link/.test(type) ? 'link' : 'other';
  const octal = fact('unix.mode');
  const mode = octal === undefined ? undefined : parseInt(octal, 8) & 0o777;
  return [{ name, kind, size: Number(fact('size') ?? 0), modifiedMs: parseTime(fact('modify')), mode }];
}

function fromColumns(line: string): Listed[] {
  if (line.startsWith('total ')) return [];
  let file;
  try {
    // The library would take a line break in a name for the line's end.
    file = parseList(line.replace(/[\r\n]/g, '\0')).at(0);
  } catch {
    throw unknownForm(line);
  }
  if (file?.rawModifiedAt && Number.isSafeInteger(file.size)) {
    const { name, type, size, permissions: may } = file;
    const mode = may && (may.user << 6) | (may.group << 3) | may.world;
    return [{ name: name.replaceAll('\0', '\n'), kind: KINDS[type], size, mode }];
  }
  if (/ \.\.?$/.test(line)) return [];
  throw unknownForm(line);
}

function unknownForm(line: string): DataxError {
  return new DataxError('IO', `the listing has a line of an unknown form: ${oneLine(line)}`);
}
