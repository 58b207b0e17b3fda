import { readFileSync } from 'node:fs';
import { DataxError, messageOf } from '../errors.js';
import { homePath } from '../home.js';

// TypeScript declares it only together with the browser's API.
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object, imports: object) => { exports: Kernel };
};

/** A part of the kernel's memory. */
export type Span = [start: number, end: number];
/** Where a batch's bytes and offsets lie, and its size. */
export type PlacedRows = [bytes: number, cells: number, rowCount: number, width: number];
/** What an encoder reads, and where it may write. */
type Encoding = [...PlacedRows, ...Span];
/** The form of plain values, and the scale and the most bytes of a decimal. */
type Printing = [form: number, scale: number, mostBytes: number];

interface Result {
  readonly value: number;
}

/** What `wasm/index.ts` exports. Its files explain each. */
export interface Kernel {
  memory: { buffer: ArrayBuffer; grow(pages: number): void };
  tablesEnd: Result;

  measureCells(cells: number, count: number): number;
  extentStart: Result;
  extentEnd: Result;

  screenColumns(...args: [...Encoding, shift: number, ...plan: Span, ...steps: Span]): void;
  screenedEnd: Result;
  hasReplaced: Result;

  groupRows(
    ...args: [...PlacedRows, ...keys: Span, ...slots: Span, groups: number, ends: number, order: number]
  ): number;
  gatherCells(
    ...args: [
      bytes: number,
      cells: number,
      width: number,
      order: number,
      ...columns: Span,
      ...spans: Span,
      ...text: Span,
    ]
  ): number;

  profileColumns(...args: [...PlacedRows, ...profiles: Span, bits: number]): number;

  encodeTabLines(...args: [...Encoding, columns: number, columnCount: number, hexPrefix: number]): number;
  encodeValues(
    ...args: [
      ...Encoding,
      columns: number,
      columnCount: number,
      binaryPrefix: number,
      betweenRows: number,
      betweenStatements: number,
      rowsPerStatement: number,
    ]
  ): number;
  encodeParameters(
    ...args: [...Encoding, columns: number, columnCount: number, hasNullBits: boolean]
  ): number;
  declinedColumn: Result;
  encodeCopyRows(...args: [...Encoding, columns: number, columnCount: number]): number;
  scanCopyLines(
    ...args: [...bytes: Span, isBare: boolean, width: number, ...cells: Span, shift: number]
  ): number;
  scanMarkedLines(
    ...args: [...bytes: Span, marker: number, width: number, ...cells: Span, shift: number]
  ): number;
  scanTextPackets: Kernel['scanCopyLines'];
  wireRowsEnd: Result;
  printBinaryPackets(
    ...args: [
      ...bytes: Span,
      isBare: boolean,
      columns: number,
      width: number,
      ...cells: Span,
      ...output: Span,
      shift: number,
    ]
  ): number;
  binaryRowsEnd: Result;
  printedEnd: Result;
  encodeJsonLines(...args: [...Encoding, columns: number, lineEnd: number, escapes: number]): number;

  readDoubles(...args: [bytes: number, cell: number, width: number, ...Span]): void;
  floatToken(float: number): number;

  printValue(...args: [...Printing, at: number, size: number, ...Span]): number;
  printValues(
    ...args: [...Printing, from: number, width: number, ...spans: Span, ...text: Span, shift: number]
  ): number;
  flawCount: Result;
  storeValues(
    ...args: [
      form: number,
      scale: number,
      width: number,
      limit: number,
      bytes: number,
      cell: number,
      rowWidth: number,
      ...flags: Span,
      ...values: Span,
    ]
  ): number;
  countNulls(...flags: Span): number;
  placeCells(
    ...args: [spans: number, shift: number, levels: number, present: number, ...Span, rowWidth: number]
  ): void;
  copyEntries(
    ...args: [
      bytes: number,
      entries: number,
      entryCount: number,
      indexes: number,
      ...spans: Span,
      ...text: Span,
    ]
  ): number;
  readRuns(...args: [state: number, width: number, ...runs: Span, ...numbers: Span]): number;
  packBits(...args: [from: number, count: number, size: number, width: number, ...Span]): number;
  indexValues(
    ...args: [
      width: number,
      values: number,
      ...indexes: Span,
      mostEntries: number,
      ...entries: Span,
      roomEnd: number,
    ]
  ): number;
  entryCount: Result;

  readOrcRuns(
    ...args: [encoding: number, isSigned: boolean, size: number, ...runs: Span, ...numbers: Span]
  ): number;
  runsRest: Result;
  writeOrcRuns(
    ...args: [encoding: number, isSigned: boolean, size: number, from: number, count: number, ...Span]
  ): number;
  splitValues(...args: [width: number, from: number, ...second: Span, ...first: Span]): number;

  packLz4(...args: [...plain: Span, ...packed: Span]): number;
  unpackLz4(...args: [...packed: Span, ...plain: Span]): number;
  packSnappy(...args: [...plain: Span, ...packed: Span]): number;
  unpackSnappy(...args: [...packed: Span, history: number, ...plain: Span]): number;
  measureSnappy(...args: [...packed: Span, size: number]): number;
  snappyRest: Result;

  encodeTablePages(
    ...args: [
      ...Encoding,
      columns: number,
      columnCount: number,
      numbers: number,
      pageSize: number,
      ...header: Span,
      ...record: Span,
    ]
  ): number;
  decodeRecords(
    ...args: [
      bytes: number,
      ...records: Span,
      low: bigint,
      high: bigint,
      hasDefaults: boolean,
      ...columns: Span,
      ...fields: Span,
      ...cells: Span,
      ...text: Span,
    ]
  ): number;
  decodedRows: Result;

  setSheetStyles(table: number, count: number, epoch: number, trustsFormulas: boolean): void;
  scanSheetCells(...args: [...xml: Span, row: number, ...tokens: Span, ...text: Span]): number;
  scanSharedStrings(...args: [...xml: Span, ...tokens: Span, ...text: Span]): number;
  xmlEnd: Result;
  valuesEnd: Result;

  setDelimitedStyle(
    delimiter: number,
    lineBreak: number,
    nullText: number,
    quote: number,
    comment: number,
    usesBackslash: boolean,
    alwaysQuote: boolean,
    newlinesMatter: boolean,
    mayBeReadAsCsv: boolean,
  ): void;
  encodeDelimited(...args: [...Encoding, oddStarts: number, ...refusals: Span]): number;
  refusalCount: Result;

  setDialect(
    delimiter: number,
    lineBreak: number,
    quote: number,
    comment: number,
    usesBackslash: boolean,
  ): void;
  setText(end: number, lookahead: number, isLast: boolean): void;
  describeRecord(...args: [at: number, mayBeComment: boolean, ...fields: Span, found: number]): number;
  skipRecords(...args: [at: number, goal: number, ...fields: Span, found: number]): void;
  unescape(...args: [...text: Span, sign: number]): number;
  scanObject(
    ...args: [...text: Span, ...members: Span, ...closers: Span, keys: number, keyCount: number]
  ): number;
  takeItems(
    ...args: [
      ...text: Span,
      isLast: boolean,
      setting: number,
      paths: number,
      ...scratch: Span,
      ...output: Span,
      keepsLines: boolean,
      lag: number,
      found: number,
    ]
  ): number;
  setKeys(...args: [keys: number, count: number, ...slots: Span, ...members: Span, ...scratch: Span]): void;
  setRowShape(
    columns: number,
    width: number,
    nullTexts: number,
    nullCount: number,
    bits: number,
    isJson: boolean,
    longest: number,
    fields: number,
    paddedFields: number,
  ): void;
  takeRows(
    ...args: [
      at: number,
      maxRows: number,
      ...fields: Span,
      ...cells: Span,
      ...rows: Span,
      shift: number,
      found: number,
      isJudged: boolean,
      members: number,
    ]
  ): number;
}

let compiled: object | undefined;

/** A kernel with an empty memory of its own. */
export function createKernel(): Kernel {
  compiled ??= new WebAssembly.Module(readFileSync(homePath('dist/kernel.wasm')));
  try {
    const numberIn = (start: number, end: number): number =>
      Number(Buffer.from(kernel.memory.buffer, start >>> 0, end - start).toString());
    const kernel = new WebAssembly.Instance(compiled, { 'read-float': { numberIn } }).exports;
    return kernel;
  } catch (error) {
    return explainStartFailure(error);
  }
}

/** For any WebAssembly module. V8 reserves 10 GB of addresses around each one's memory. */
export function explainStartFailure(error: unknown): never {
  const message = messageOf(error);
  if (!message.includes('Out of memory')) throw error;
  const advice = 'Under "ulimit -v", set NODE_OPTIONS=--disable-wasm-trap-handler, and see docs/cron.md';
  throw new DataxError('IO', `${message}. ${advice}`);
}
