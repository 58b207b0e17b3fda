// Every written workbook has the same styles, so that the parts of a single file can be joined.

const FIRST_CUSTOM_ID = 164;
export const MOST_DECIMALS = 10;

const CLOCKS = ['yyyy\\-mm\\-dd\\ hh:mm:ss', 'hh:mm:ss', '[hh]:mm:ss'];
const CODES = [
  'yyyy\\-mm\\-dd',
  ...CLOCKS.flatMap((code) => [code, `${code}.000`]),
  ...Array.from({ length: MOST_DECIMALS + 1 }, (_, scale) => (0).toFixed(scale)),
];

/** The style after each of the three clocks shows milliseconds too, and those after `whole` each one more decimal. */
export const Style = { general: 0, quoted: 1, date: 2, datetime: 3, time: 5, duration: 7, whole: 9 } as const;
export const STYLE_COUNT = Style.date + CODES.length;

const listOf = (name: string, items: string[]): string =>
  `<${name} count="${items.length}">${items.join('')}</${name}>`;
const xf = (id: number, more: string): string =>
  `<xf numFmtId="${id}" fontId="0" fillId="0" borderId="0"${more}/>`;

export const STYLES = [
  listOf(
    'numFmts',
    CODES.map((code, index) => `<numFmt numFmtId="${FIRST_CUSTOM_ID + index}" formatCode="${code}"/>`),
  ),
  listOf('fonts', ['<font><sz val="11"/><name val="Calibri"/></font>']),
  listOf(
    'fills',
    ['none', 'gray125'].map((type) => `<fill><patternFill patternType="${type}"/></fill>`),
  ),
  listOf('borders', ['<border><left/><right/><top/><bottom/><diagonal/></border>']),
  listOf('cellStyleXfs', [xf(0, '')]),
  listOf('cellXfs', [
    xf(0, ' xfId="0"'),
    // Text of this style stays text even when its cell is edited.
    xf(0, ' xfId="0" quotePrefix="1"'),
    ...CODES.map((_, index) => xf(FIRST_CUSTOM_ID + index, ' xfId="0" applyNumberFormat="1"')),
  ]),
  listOf('cellStyles', ['<cellStyle name="Normal" xfId="0" builtinId="0"/>']),
].join('');
