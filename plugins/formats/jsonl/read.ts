import { DataxError, type Batch, type Chunks, type Rejection, type Schema } from 'datax-ts/plugin';
import {
  everyField,
  isChosenByName,
  JsonItems,
  JsonObjectScanner,
  lackingKeys,
  Layouts,
  lineBreakOf,
  linesDialect,
  looseName,
  parseColumnSpecs,
  placeFinder,
  RecordRuns,
  RecordScanner,
  selectItems,
  spellingsOf,
  type ColumnSpec,
  type ItemSelection,
  type JsonOptions,
  type Judgement,
  type Layout,
  type ReadContext,
  type Reject,
  type RowDecoder,
  type TextReader,
  type TextWindow,
} from 'datax-ts/files';
import { linesOrRewritten } from './documents.js';

const SAMPLE_LINES = 1000;
/** Where optional paths give all the keys, a sample only has to show that the items are objects. */
const SHORT_SAMPLE_LINES = 50;
const NOT_AN_OBJECT = 'the line is not one valid JSON object';

/**
 * An object on each line. The keys of the first lines, in the order they appear, serve as the header. A document, and
 * any text that the job reads by paths, is first made into such lines.
 */
export class JsonlReader implements TextReader {
  readonly hasLines = true;
  readonly namedBy = 'keys';
  private readonly scanner: RecordScanner;
  private readonly selection: ItemSelection;
  private readonly specs?: ColumnSpec[];
  private readonly object = new JsonObjectScanner();
  private readonly layouts: Layouts;
  /** The names in `column` that some line must have and none has had so far, by the loose form of each spelling. */
  private readonly unmet: Map<string, string>;
  private hasMetLine = false;

  constructor(private readonly context: ReadContext<JsonOptions>) {
    this.selection = selectItems(context.options);
    this.specs = parseColumnSpecs(this.selection.column, (message) => context.log.warn(message));
    const { maxRecordBytes, maxLineLength } = context.options;
    this.scanner = new RecordScanner(linesDialect(lineBreakOf(context.options)), {
      skipEmpty: true,
      maxRecordBytes,
      maxLineLength,
    });
    this.layouts = new Layouts(context, { bytes: 'base64' });
    const required = this.specs?.filter(isChosenByName).filter(({ isOptional }) => !isOptional);
    this.unmet = new Map(
      required?.flatMap((spec) => spellingsOf(spec).map((name) => [looseName(name), spec.name])),
    );
  }

  rewrite(text: Chunks, onChange: () => void): Chunks {
    const { selection, specs } = this;
    const { options } = this.context;
    const hasPaths = selection.columns !== undefined || options.resultKey !== undefined;
    const isForLines = options.skipLines > 0 || lineBreakOf(options).trim() !== '';
    if (isForLines && !hasPaths) return text;
    async function* toLines(document: Chunks): Chunks {
      if (isForLines || specs?.some(({ meta }) => meta === 'offset'))
        throw new DataxError(
          'CONFIG',
          'skipLines, lineDelimiter and the meta offset do not apply to a JSON document or to paths',
        );
      onChange();
      yield* new JsonItems(selection, { maxRecordBytes: options.maxRecordBytes, keepsLines: true }).lines(
        document,
      );
    }
    return hasPaths ? toLines(text) : linesOrRewritten(text, toLines);
  }

  skipTo(text: TextWindow, offset: number): boolean {
    return this.scanner.skipTo(text, offset);
  }

  async openText(text: TextWindow): Promise<RowDecoder | undefined> {
    const knowsKeys =
      this.selection.columns !== undefined &&
      this.specs?.filter(isChosenByName).every(({ isOptional }) => isOptional);
    const sample = await this.scanner.peek(text, knowsKeys ? SHORT_SAMPLE_LINES : SAMPLE_LINES, () =>
      this.describe(text),
    );
    const line = sample.at(0)?.line ?? 1;
    const broken = sample.filter(({ keys }) => !keys);
    if (broken.length * 2 > sample.length) {
      const advice = 'Each line, or each item of a list, must be one. Check "fileFormat"';
      throw text.problem(broken[0].line, `${NOT_AN_OBJECT}. ${advice}`);
    }
    const { inference } = this.context;
    const seen = inference?.keys ?? [...new Set(sample.flatMap(({ keys = [] }) => keys))];
    inference?.onKeys?.(seen);
    this.meet(seen);
    const specs = this.specs ?? everyKey(seen, inference?.jsonKeys);
    if (sample.length === 0 && !this.specs) return undefined;

    const placesOf = placeFinder(seen);
    const isSeen = (name: string): boolean => placesOf(name).length > 0;
    const wanted = new Map(
      specs
        .filter(isChosenByName)
        .map((spec) => [spellingsOf(spec).find(isSeen) ?? spec.name, spellingsOf(spec)]),
    );
    const unseen = [...wanted.keys()].filter((name) => !isSeen(name));
    if (sample.length > 0 && !(this.specs && sample.every(({ isOverlong }) => isOverlong))) {
      const keys = `the first lines have the keys ${JSON.stringify(seen.slice(0, 30))}`;
      const noneFound =
        unseen.length === wanted.size && specs.some((spec) => isChosenByName(spec) && !spec.isOptional);
      if (noneFound && this.selection.columns)
        throw text.problem(line, `none of the first items has ${lackingKeys(this.asGiven(unseen))}`);
      if (noneFound) throw text.problem(line, `${keys}, and none has ${lackingKeys(unseen)}`);
      if (specs.length === 0 || specs.some(({ index = -1 }) => index >= seen.length))
        throw text.problem(line, `${keys}, which do not fit "column"`);
    }
    const keys = [...seen, ...unseen];
    const layout = this.layouts.forHeader(specs, keys, (message) => text.problem(line, message));
    assertOneReading(layout);
    return new JsonlDecoder(this.scanner, layout, keys, this.context, this.specs && wanted);
  }

  async unmetKeys(texts: AsyncIterable<{ text: TextWindow }>): Promise<string[] | undefined> {
    const { scanner, unmet } = this;
    if (unmet.size === 0) return [];
    for await (const { text } of texts) {
      do {
        while (unmet.size > 0 && scanner.next(text)) this.meet(this.describe(text)?.keys ?? []);
      } while (unmet.size > 0 && (await text.more()));
      if (unmet.size === 0) break;
    }
    return this.hasMetLine ? this.asGiven([...new Set(unmet.values())]) : undefined;
  }

  /** The paths that stand behind the names of columns. */
  private asGiven(names: string[]): string[] {
    return names.map((name) => this.selection.columns?.find((column) => column.name === name)?.given ?? name);
  }

  private meet(keys: string[]): void {
    this.hasMetLine ||= keys.length > 0;
    if (this.unmet.size === 0) return;
    const met = new Set(keys.flatMap((key) => this.unmet.get(looseName(key)) ?? []));
    for (const [spelling, name] of met.size > 0 ? this.unmet : [])
      if (met.has(name)) this.unmet.delete(spelling);
  }

  private describe(text: TextWindow): { line: number; keys?: string[]; isOverlong?: boolean } | undefined {
    const { scanner, object } = this;
    const { line, start, end } = scanner;
    if (scanner.isOverlong) return { line, keys: [], isOverlong: true };
    if (scanner.isBlank) return undefined;
    const isText = !scanner.badBytes(text, this.context.options);
    if (!object.scan(text.bytes, start, end)) return { line };
    return {
      line,
      keys: Array.from({ length: isText ? object.keys.count : 0 }, (_, member) => object.keyAt(member)),
    };
  }
}

/** The columns of a job without `column`. Each is a string, unless it is to stay JSON text. */
function everyKey(keys: string[], jsonKeys: string[] | true = []): ColumnSpec[] {
  const named = jsonKeys === true ? undefined : new Set(jsonKeys.map(looseName));
  return everyField(keys.length).map((spec, field) =>
    (named?.has(looseName(keys[field])) ?? true)
      ? { ...spec, type: { type: 'string', meaning: 'json' } }
      : spec,
  );
}

/** The kernel gives a key's value either as JSON text or with its escapes undone. */
function assertOneReading({ sources, schema }: Layout): void {
  const asJson = new Set(sources.filter((field, column) => field >= 0 && schema[column].meaning === 'json'));
  const other = schema.find(({ meaning }, column) => meaning !== 'json' && asJson.has(sources[column]));
  if (other) throw new DataxError('CONFIG', `"${other.name}" reads a key that another column reads as json`);
}

class JsonlDecoder implements RowDecoder {
  readonly schema: Schema;
  readonly unread: string[];
  private readonly object = new JsonObjectScanner();
  private readonly runs: RecordRuns;
  /** For each field, the member of the line's object that has it, or -1. */
  private readonly members: Int32Array;
  private readonly fieldsByKey: Map<string, number>;
  /** The field of each wanted name, for a line that spells its key in another case or as an alias. */
  private readonly fieldsByLooseKey: Map<string, number>;

  constructor(
    private readonly scanner: RecordScanner,
    private readonly layout: Layout,
    keys: string[],
    private readonly context: ReadContext,
    /** The key of each name in `column`, and all of its spellings. Without `column`, every key is wanted. */
    private readonly wanted: Map<string, string[]> | undefined,
  ) {
    this.schema = layout.schema;
    this.fieldsByKey = new Map(keys.map((key, field) => [key, field]));
    const placesOf = placeFinder(keys);
    this.fieldsByLooseKey = new Map(
      [...(wanted ?? [])].flatMap(([key, names]) => names.map((name) => [looseName(name), placesOf(key)[0]])),
    );
    this.unread = layout.unreadOf(keys).filter((key) => this.looseFieldOf(key) === undefined);
    const known = [...new Set([...keys, ...this.fieldsByLooseKey.keys()])];
    this.members = new Int32Array(known.length);
    const isStandIn = (key: string): boolean => {
      const meant = this.looseFieldOf(key);
      return meant !== undefined && keys[meant] !== key;
    };
    this.runs = new RecordRuns(scanner, layout, { keys: known, isStandIn: wanted && isStandIn }, (text) =>
      this.judge(text),
    );
  }

  decode(text: TextWindow, reject: Reject, maxRows?: number): Batch | undefined {
    return this.runs.decode(text, reject, maxRows);
  }

  private judge(text: TextWindow): Judgement | undefined {
    const { scanner } = this;
    if (scanner.isBlank) return undefined;
    const unreadable = scanner.badBytes(text, this.context.options);
    if (unreadable || !this.object.scan(text.bytes, scanner.start, scanner.end))
      return { flaw: unreadable ?? { reason: NOT_AN_OBJECT }, isUnparsed: true };
    return { flaw: scanner.withRaw(this.findMembers(), text), members: this.members };
  }

  private findMembers(): Rejection | undefined {
    const { object, members } = this;
    let flaw: Rejection | undefined;
    members.fill(-1);
    for (let member = 0; member < object.keys.count; member++) {
      const field = this.fieldsByKey.get(object.keyAt(member));
      if (field === undefined) {
        if (this.wanted) continue;
        this.context.inference?.onLateKey?.(object.keyAt(member));
        flaw ??= {
          reason: `the key "${object.keyAt(member)}" is not in the first lines. List the keys in "column"`,
        };
      } else if (members[field] < 0) members[field] = member;
      else flaw ??= { reason: `the key "${object.keyAt(member)}" appears twice` };
    }
    if (this.wanted && this.layout.sources.some((field) => members[field] < 0)) this.findMembersLoosely();
    return flaw;
  }

  private findMembersLoosely(): void {
    const { object, members } = this;
    for (let member = 0; member < object.keys.count; member++) {
      const field = this.looseFieldOf(object.keyAt(member));
      if (field !== undefined && members[field] < 0) members[field] = member;
    }
  }

  private looseFieldOf(key: string): number | undefined {
    const hasOwnField = this.wanted?.has(key) && this.fieldsByKey.has(key);
    return hasOwnField ? undefined : this.fieldsByLooseKey.get(looseName(key));
  }
}
