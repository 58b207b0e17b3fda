import assert from 'node:assert/strict';
import { SaxesParser } from 'saxes';
import { partsOf, sheetOf, zipOf } from '../../../test/support/excel/parts.js';
import { mutate, overwrite } from '../mutate.js';
import { outcomeOf, readFile } from './files.js';

const FORMATS = [14, 46, '[$-804]yyyy"年"m"月" h:mm'];
const WORDS = [
  ...[
    '<c>',
    '</c>',
    '<c/>',
    '<v>',
    '</v>',
    '<row>',
    '</row>',
    '<is>',
    '<t>',
    '<rPh>',
    '<f/>',
    '<![CDATA[',
    ']]>',
  ],
  ...[
    '<!--',
    '-->',
    '<?',
    ' r="B2"',
    ' t="s"',
    ' t="d"',
    ' s="1"',
    '&amp;',
    '&#0;',
    '_xD800_',
    'E308',
    '"',
    "'",
    '-',
  ],
];
const escaped = (text) =>
  text
    .replace(/_(?=x)|[^\n -\uFFFD]/g, (sign) => `_x${sign.charCodeAt(0).toString(16).padStart(4, '0')}_`)
    .replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);

export function make(random) {
  const texts = random.list(1, 6, () => random.text());
  const strings = texts.map((text) => `<r><t>${escaped(text)}</t></r><rPh><t>a</t></rPh>`);
  const others = [
    () => `><v>${random.integer(64)}.5</v>`,
    () => ` s="${random.below(4)}"><f>A1</f><v>${random.below(50_000) / 7}</v>`,
    () => ' t="d"><v>2024-02-29T23:30:00.5</v>',
    () => ' t="b"><v>1</v>',
  ];
  const rows = texts.map((text, index) => {
    const cells = [
      ` t="s"><v>${index}</v>`,
      ` t="inlineStr"><is><t>${escaped(text)}</t></is>`,
      random.pick(others)(),
    ];
    return `<row r="${index + 1}">${cells.map((cell, column) => `<c r="${'ABD'[column]}${index + 1}"${cell}</c>`).join('')}</row>`;
  });
  const parts = partsOf({ a: sheetOf(rows.join('')) }, { strings, formats: FORMATS });
  if (random.chance(0.1)) return { parts, texts };
  if (random.chance(0.15)) return { parts, texts, damage: (bytes) => overwrite(random, bytes) };
  const name = random.pick([...Object.keys(parts), 'xl/texts.xml', ...Array(8).fill('xl/sheet0.xml')]);
  return { parts: { ...parts, [name]: mutate(random, Buffer.from(parts[name]), WORDS) } };
}

/** The texts of the inline strings of column B, if the sheet is well-formed and has them in their plain form. */
function inlineTexts(xml) {
  const parser = new SaxesParser();
  const open = [];
  const texts = new Map();
  const add = (text) => {
    if (open.map(({ name }) => name).join() !== 'worksheet,sheetData,row,c,is,t') return;
    const row = /^B(\d+)$/.exec(open[3].attributes.r ?? '')?.[1];
    if (row) texts.set(Number(row), (texts.get(Number(row)) ?? '') + text);
  };
  parser.on('opentag', (tag) => open.push(tag));
  parser.on('closetag', () => open.pop());
  parser.on('text', add);
  parser.on('cdata', add);
  try {
    parser.write(xml.toString()).close();
  } catch {
    return [];
  }
  const decoded = (text) =>
    text.replace(/_x([\dA-Fa-f]{4})_/g, (_, hex) => String.fromCharCode(parseInt(hex, 16)));
  return [...texts].map(([row, text]) => [row, decoded(text)]);
}

export async function check({ parts, texts, damage = (bytes) => bytes }) {
  const bytes = damage(await zipOf(parts, { compress: false }));
  const result = await readFile(bytes, { fileFormat: 'xlsx', maxWorkbookBytes: 1 << 22 });
  if (!result.value) return outcomeOf(result);
  const { rows, lines, dirty } = result.value;
  if (texts && rows.length + dirty.length > 0)
    assert.equal(rows.length + dirty.length, texts.length, 'rows are lost or made up');
  for (const [index, row] of texts ? rows.entries() : []) assert.equal(row[0], texts[lines[index] - 1]);
  for (const [line, text] of inlineTexts(parts['xl/sheet0.xml']))
    if (lines.includes(line)) assert.equal(rows[lines.indexOf(line)][1], text);
  return outcomeOf(result);
}
