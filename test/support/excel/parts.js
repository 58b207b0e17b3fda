// Workbooks from XML that a test spells out.

import { buffer } from 'node:stream/consumers';
import yazl from 'yazl';

export function zipOf(parts, options) {
  const zip = new yazl.ZipFile();
  for (const [name, content] of Object.entries(parts))
    zip.addBuffer(Buffer.from(content), name, { mtime: new Date(2024, 1, 29), ...options });
  zip.end(options);
  return buffer(zip.outputStream);
}

export const sheetOf = (rows, after = '') =>
  `<?xml version="1.0"?>\r\n<worksheet><dimension ref="A1"/><sheetData>${rows}</sheetData>${after}</worksheet>`;

/** `sheets` has each sheet's XML by its name. Style 1 has the first of `formats`, which are ids or codes. */
export function partsOf(sheets, { strings = [], formats = [], settings = '' } = {}) {
  const relation = (id, type, target) =>
    `<Relationship Id="${id}" Type="http://purl.oclc.org/ooxml/officeDocument/relationships/${type}" Target="${target}"/>`;
  const names = Object.keys(sheets);
  const ids = formats.map((format, index) => (typeof format === 'number' ? format : 200 + index));
  const codes = formats.map((code, index) =>
    typeof code === 'number' ? '' : `<numFmt numFmtId="${ids[index]}" formatCode='${code}'/>`,
  );
  const styles = [0, ...ids].map((id) => `<xf numFmtId="${id}"/>`);
  const listed = names.map((name, index) => `<sheet name="${name}" rel:id="s${index}"/>`);
  return {
    '_rels/.rels': `<Relationships>${relation('a', 'officeDocument', 'xl/book.xml')}</Relationships>`,
    'xl/book.xml': `<workbook>${settings}<sheets>${listed.join('')}</sheets></workbook>`,
    'xl/_rels/book.xml.rels': `<Relationships>${[
      ...names.map((_, index) => relation(`s${index}`, 'worksheet', `/xl/sheet${index}.xml`)),
      relation('t', 'sharedStrings', 'texts.xml'),
      relation('u', 'styles', 'styles.xml'),
    ].join('')}</Relationships>`,
    'xl/styles.xml': `<styleSheet><numFmts>${codes.join('')}</numFmts><cellStyleXfs><xf numFmtId="14"/></cellStyleXfs><cellXfs>${styles.join('')}</cellXfs></styleSheet>`,
    'xl/texts.xml': `<sst>${strings.map((string) => `<si>${string}</si>`).join('')}</sst>`,
    ...Object.fromEntries(names.map((name, index) => [`xl/sheet${index}.xml`, sheets[name]])),
  };
}

export const bookOf = (rows, settings) => zipOf(partsOf({ Data: sheetOf(rows) }, settings));

/** Rows of numbers, texts and absent cells. A row that is null is absent too. */
export function rowsXml(rows) {
  const cellOf = (value, reference) => {
    if (typeof value === 'number') return `<c r="${reference}"><v>${value}</v></c>`;
    const text = value?.replace(/[&<\r]/g, (sign) => `&#${sign.charCodeAt(0)};`);
    return value === null ? '' : `<c r="${reference}" t="inlineStr"><is><t>${text}</t></is></c>`;
  };
  const rowOf = (cells, number) =>
    `<row r="${number}">${cells.map((value, column) => cellOf(value, 'ABCDEFGH'[column] + number)).join('')}</row>`;
  return rows.map((cells, index) => (cells ? rowOf(cells, index + 1) : '')).join('');
}
