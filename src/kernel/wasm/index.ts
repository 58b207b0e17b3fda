// The loops that touch every byte, in AssemblyScript, which scripts/build.js compiles to WebAssembly with SIMD.
// They allocate nothing: workspace.ts places what they read and write, and kernel.ts declares each export.
// Each is told where its outputs end, and writes nothing from there on.

export { extentEnd, extentStart, measureCells } from './cells';
export { encodeDelimited, refusalCount, setDelimitedStyle } from './delimited-rows';
export { readDoubles } from './float-columns';
export { floatToken } from './print-float';
export { copyEntries, placeCells } from './column-cells';
export { entryCount, indexValues } from './dictionary';
export { gatherCells, groupRows } from './group-rows';
export { packBits, readRuns } from './hybrid';
export { packLz4, unpackLz4 } from './lz4';
export { readOrcRuns, runsRest } from './orc-reading';
export { splitValues, writeOrcRuns } from './orc-writing';
export { flawCount, printValue, printValues } from './plain-to-text';
export { measureSnappy, packSnappy, snappyRest, unpackSnappy } from './snappy';
export { countNulls, storeValues } from './text-to-plain';
export { encodeJsonLines } from './json-rows';
export { encodeParameters, declinedColumn } from './parameter-rows';
export { unescape } from './escapes';
export { setKeys } from './json-fields';
export { takeItems } from './json-items';
export { scanObject } from './json-objects';
export { describeRecord, setDialect, setText, skipRecords } from './records';
export { profileColumns } from './profile';
export { setRowShape, takeRows } from './rows';
export { hasReplaced, screenColumns, screenedEnd } from './screens';
export { encodeTabLines, encodeValues } from './sql-rows';
export { binaryRowsEnd, printBinaryPackets, printedEnd } from './binary-rows';
export { encodeCopyRows } from './copy-rows';
export { scanCopyLines, scanMarkedLines, scanTextPackets, wireRowsEnd } from './wire-rows';
export { scanSharedStrings, scanSheetCells, setSheetStyles, valuesEnd, xmlEnd } from './sheet-xml';
export { encodeTablePages } from './sqlite-pages';
export { decodedRows, decodeRecords } from './sqlite-records';

/** Where the kernel's own tables end. */
export const tablesEnd = __heap_base;
