import { DataxError, defineFormat, type Batch, type Rejection } from 'datax-ts/plugin';
import {
  JsonObjectScanner,
  Layouts,
  linesDialect,
  parseColumnSpecs,
  RecordScanner,
  RowCollector,
  typeNamed,
  type Layout,
  type ReadContext,
  type Reject,
  type RowDecoder,
  type TextReader,
  type TextWindow,
} from 'datax-ts/files';

const VERSION = '1';
// Whatever formats the job has, the file's dates are in this one.
const DATE_FORMAT = 'yyyy-MM-dd HH:mm:ss';

export default defineFormat(() => ({ reader: (context) => new DirtyReader(context) }));

/** Reads `job.setting.dirtyFile` back. Each line has its own names and types, and a batch ends where they change. */
class DirtyReader implements TextReader, RowDecoder {
  private readonly scanner: RecordScanner;
  private readonly entry = new JsonObjectScanner();
  private readonly values = new JsonObjectScanner();
  private readonly layouts: Layouts;

  constructor(private readonly context: ReadContext) {
    const { maxRecordBytes } = context.options;
    if (parseColumnSpecs(context.options.column, (message) => context.log.warn(message)))
      throw new DataxError('CONFIG', 'a dirty file names its own columns. Remove "column"');
    this.scanner = new RecordScanner(linesDialect(), { skipEmpty: true, maxRecordBytes });
    // A dirty file holds the fields of a text file as they were.
    const options = { ...context.options, numberFormat: undefined };
    this.layouts = new Layouts({ ...context, options }, { bytes: 'base64', blankIsNull: true });
  }

  skipTo(text: TextWindow, offset: number): boolean {
    return this.scanner.skipTo(text, offset);
  }

  openText(): Promise<RowDecoder> {
    return Promise.resolve(this);
  }

  decode(text: TextWindow, reject: Reject, maxRows?: number): Batch | undefined {
    const { scanner, values } = this;
    let rows: RowCollector | undefined;
    while (!rows?.full && scanner.next(text)) {
      if (scanner.isBlank) continue;
      const layout = this.scanEntry(text);
      rows ??= new RowCollector(layout, text, text.end - scanner.start, maxRows);
      if (layout !== rows.layout) {
        Object.assign(text, { at: scanner.start, line: scanner.line });
        break;
      }
      const flaw = scanner.badBytes(text, this.context.options) ?? this.unrepaired();
      const fields = layout.schema.map((_, member) =>
        values.values.spans[member * 2] < 0 ? null : values.valueAt(member),
      );
      rows.add(fields, scanner, flaw);
    }
    return rows?.finish(reject);
  }

  /** A row that did not fit its file's columns may have values that are shifted or missing. */
  private unrepaired(): Rejection | undefined {
    const { entry } = this;
    for (let member = 0; member < entry.keys.count; member++) {
      if (entry.keyAt(member) !== 'raw') continue;
      return {
        reason: 'correct "values" from "raw", then remove "raw"',
        raw: entry.valueAt(member),
      };
    }
    return undefined;
  }

  /** A line that an editor's slip has broken stops the job, which has then loaded nothing. */
  private scanEntry(text: TextWindow): Layout {
    const { scanner, entry, values } = this;
    const refuse = (problem: string): never => {
      throw text.problem(scanner.line, problem);
    };
    if (!entry.scan(text.bytes, scanner.start, scanner.end)) refuse('the line is not one valid JSON object');
    const keys = Array.from({ length: entry.keys.count }, (_, member) => entry.keyAt(member));
    const [version, types, row] = ['version', 'types', 'values'].map((key) =>
      keys.includes(key) ? keys.indexOf(key) : refuse(`the line has no "${key}". Is this a dirty file?`),
    );
    if (entry.valueAt(version) !== VERSION)
      refuse(`the line has version ${entry.valueAt(version)}, and this release reads version ${VERSION}`);
    const [start, end] = entry.values.spans.subarray(row * 2);
    if (start < 0 || !values.scan(text.bytes, start, end)) refuse('"values" must be an object');
    const typeNames = entry.valueAt(types).match(/(?<=")\w+(?=")/g) ?? [];
    if (typeNames.length === 0 || typeNames.length !== values.keys.count)
      refuse(`the line has ${typeNames.length} types for ${values.keys.count} values`);

    return this.layouts.of(
      typeNames.map((name, index) => ({
        name: values.keyAt(index),
        // In this file, "date" is a date alone.
        type: typeNamed(name === 'date' ? 'dateonly' : name) ?? refuse(`"${name}" is not a type`),
        index,
        format: DATE_FORMAT,
        // Its numbers are plain, but a string may be one that its writer had yet to cast.
        numberFormat: name === 'string' ? this.context.options.numberFormat : undefined,
      })),
    );
  }
}
