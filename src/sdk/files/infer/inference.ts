// Finds the types of a job's text files: from all rows, or from the first where a wrong guess costs nothing.

import { availableParallelism } from 'node:os';
import { TEXT } from '../../../kernel/wasm/profile-codes.js';
import type { ReadContext } from '../../plugin/format.js';
import type { Schema, Storage } from '../../plugin/index.js';
import type { InferenceNeeds, WantedTypes } from '../../plugin/inference.js';
import { rowFiles } from '../read/by-format.js';
import { looseName } from '../read/column-specs.js';
import { UNKNOWN_SIZE, type Range, type RowFiles } from '../read/row-files.js';
import { NAMED_BY } from '../read/same-columns.js';
import { splitFiles } from '../read/splits.js';
import type { Survey } from '../read/survey.js';
import { declaredIn } from './declared-types.js';
import { mergedProfiles, type Profiles } from './profiler.js';
import { QUIET, scanFiles, sharesOf, type Findings, type Scan } from './scan.js';
import { TypedFiles, type TypePlan } from './typed-files.js';
import { NO_VALUES, STRING, typeOf, type Profile, type Terms } from './types.js';

const SAMPLE_BYTES = 512 << 10;
// With less, starting a thread takes longer than it saves.
const BYTES_PER_THREAD = 16 << 20;
const ONLY_TEXT: Profile = [TEXT, 0, 0, 0];
/** For a preview, which asks no writer. */
const ANY_TYPE: WantedTypes = { keeps: 'all', holds: ['anyScale', 'anyFloat', 'anyInstant', 'anyJson'] };

/** The types for one check of a reader of files. */
export class Inference {
  private readonly isAuto: boolean;
  private readonly readsJson: boolean;
  /** Each key of any line becomes a column. */
  private readonly findsKeys: boolean;

  constructor(
    private readonly storage: Storage,
    private readonly context: ReadContext & { signal: AbortSignal },
    private readonly reader: RowFiles,
    private readonly survey: Survey,
    private readonly needs: InferenceNeeds,
  ) {
    this.isAuto = context.options.column === 'auto';
    this.readsJson = NAMED_BY.get(survey.schemas[0]) === 'keys';
    this.findsKeys = this.isAuto && this.readsJson;
  }

  async run(wanted: WantedTypes | undefined): Promise<{ plan: TypePlan; schemas: Schema[] }> {
    const plan = await this.planFor(this.needs.wantedTypes ? wanted : ANY_TYPE);
    const typed = new TypedFiles(this.storage, { ...this.context, log: QUIET }, plan);
    const schemas = this.readsJson ? await this.jsonSchemas(await typed.open()) : this.survey.schemas;
    return { plan, schemas: schemas.map((schema) => typed.schemaOf(schema)) };
  }

  private async planFor(wanted: WantedTypes | undefined): Promise<TypePlan> {
    const { isAuto, readsJson, findsKeys, survey, context } = this;
    const { keeps = 'all', holds } = wanted ?? {};
    const terms: Terms = {
      keeps,
      holds,
      readsJson,
      readsDates: isAuto && keeps === 'all',
      hasNumberFormat: context.options.numberFormat !== undefined,
      keepsSpelling: !wanted,
      isOpen: survey.files.some(({ size }) => size === UNKNOWN_SIZE),
    };
    const infers = keeps === 'all' || !readsJson;
    const columns = (!infers && findsKeys && (await wanted?.columns?.())) || [];
    const jsonColumns = columns.filter(({ meaning }) => meaning === 'json').map(({ name }) => name);
    const jsonKeys = readsJson && keeps === 'json' ? true : jsonColumns;
    // A table with no more columns than the first lines have keys has none for a later key.
    const isFull =
      survey.schemas.length === 1 && columns.length > 0 && columns.length <= survey.schemas[0].length;
    if (!infers && (isFull || !findsKeys)) {
      // An open input may come in parts, which must all have the keys in one order.
      const keys = findsKeys && terms.isOpen ? await this.firstKeys() : undefined;
      return { terms, profiles: [], isProven: true, keys, jsonKeys };
    }

    const declared = declaredIn(context.options);
    const isInferred = (name: string): boolean => infers && !declared(name);
    const seeds = survey.schemas
      .flat()
      .map(({ name }): Profiles[number] => [looseName(name), isInferred(name) ? NO_VALUES : ONLY_TEXT]);
    const { profiles, keys, isWhole } = await this.find(terms, seeds);
    // Unless the job can start again, a column that is text for want of values stays text, whatever follows.
    const staysText = (name: string, profile: Profile): boolean =>
      !isInferred(name) || ((isWhole || terms.isOpen) && typeOf(profile, terms) === STRING);
    return {
      terms,
      profiles: infers ? profiles.map(([name, own]) => [name, staysText(name, own) ? ONLY_TEXT : own]) : [],
      isProven: isWhole,
      keys: findsKeys ? keys : undefined,
      jsonKeys,
    };
  }

  private async find(terms: Terms, profiles: Profiles): Promise<Findings> {
    const { storage, context, survey, needs, findsKeys } = this;
    const keys = findsKeys && survey.schemas.length > 1 ? await this.firstKeys() : undefined;
    let scan: Scan = { terms, profiles, keys, splits: [{ files: survey.files }] };
    let sample = await scanFiles(storage, context, scan, SAMPLE_BYTES);
    if (sample.hasLateKeys) {
      scan = { ...scan, keys: sample.keys };
      sample = await scanFiles(storage, context, scan, SAMPLE_BYTES);
    }
    const forms = sample.profiles.map(([, [own]]) => own);
    if (sample.isWhole || (!findsKeys && forms.every((own) => own & TEXT)))
      return { ...sample, isWhole: true };
    // A column that has had no value yet would most likely prove a guess wrong.
    if (terms.isOpen || (!forms.includes(0) && needs.mayGuess?.())) return sample;

    const whole = await this.scanAll({ ...scan, profiles: sample.profiles });
    return whole.hasLateKeys && terms.keeps === 'all' ? this.scanAll({ ...scan, ...whole }) : whole;
  }

  /** Reads every row, on as many threads as the job has channels. */
  private async scanAll({ terms, profiles, keys }: Scan): Promise<Findings> {
    const { storage, context, reader, needs } = this;
    const { channels } = needs;
    const { files } = this.survey;
    const bytes = files.reduce((sum, { size }) => sum + size, 0);
    const most = Math.min(channels, availableParallelism(), Math.floor(bytes / BYTES_PER_THREAD));
    const mayShare = most > 1 && (files.length > 1 || !reader.isCompressed(files[0]));
    const helpers = (mayShare && needs.helpers?.(most - 1)) || [];
    rememberCuts(reader);
    const splits: Scan['splits'] = [];
    const how = {
      channels,
      keepOrder: helpers.length === 0,
      tablesApart: false,
      upserts: false,
      resumable: false,
    };
    for await (const split of splitFiles(reader, files, channels, how, context.signal))
      splits.push({ files: split.files, range: split.range });
    const scans = sharesOf(splits, helpers.length + 1).map((own): Scan => ({
      terms,
      profiles,
      keys,
      splits: own,
    }));
    const scanning = scans.map((scan, index) =>
      index === 0 ? scanFiles(storage, context, scan) : (helpers[index - 1](scan) as Promise<Findings>),
    );
    // The failure to report is the first in the order of the files.
    await Promise.allSettled(scanning);
    const found = await Promise.all(scanning);
    return {
      profiles: mergedProfiles(found.map((one) => one.profiles)),
      keys: [...new Set(found.flatMap((one) => one.keys))],
      hasLateKeys: found.some((one) => one.hasLateKeys),
      isWhole: true,
    };
  }

  /** The keys in the first lines of all files. */
  private async firstKeys(): Promise<string[]> {
    const keys = new Set<string>();
    const inference = { onKeys: (own: string[]) => own.forEach((key) => keys.add(key)) };
    const files = await rowFiles(this.storage, { ...this.context, log: QUIET, inference });
    for (const file of this.survey.files) await files.schemaOf(file);
    return [...keys];
  }

  /** Under a plan, all files have the same columns. */
  private async jsonSchemas(files: RowFiles): Promise<Schema[]> {
    for (const file of this.survey.files) {
      const schema = await files.schemaOf(file);
      if (schema) return [schema];
    }
    return this.survey.schemas;
  }
}

/** The load takes the same cuts as the scan, and need not look for them again. */
function rememberCuts(reader: RowFiles): void {
  const divide = reader.divide.bind(reader);
  const known = new Map<string, Promise<Range[]>>();
  reader.divide = (file, count, signal) => {
    const key = JSON.stringify([file.path, file.size, file.modifiedMs, file.version, count]);
    const ranges = known.get(key) ?? divide(file, count, signal);
    known.set(key, ranges);
    return ranges;
  };
}
