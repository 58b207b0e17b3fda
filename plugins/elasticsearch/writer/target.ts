// Creates, clears and replaces the job's index.

import { randomBytes } from 'node:crypto';
import { DataxError, type Json, type PluginContext } from 'datax-ts/plugin';
import { checkName, unless, type Cluster, type Index, type Settings } from './cluster.js';
import { refuse, type Field, type Options } from './layout.js';
import { lookUp, withField, type Mapping } from './mappings.js';

type Definition = Pick<Index, 'mappings' | 'settings'>;

/** Settings that tell of one index's past, or that would keep rows out of a new one. */
const NOT_INHERITED =
  /^index\.(uuid|creation_date|provided_name|frozen|search\.throttled|verified_\w+|(version|blocks|resize|shrink|history|remote_store|routing\.allocation\.initial_recovery)\..*|lifecycle\.indexing_complete)$/;
const STAGE_SUFFIX = /^-datax-[\da-z]{15}$/;
const REFRESH = 'index.refresh_interval';
const CLEAN_UP_MS = 2500;
const SWAP_TRIES = 3;

function flattened(settings: Settings, prefix = ''): Settings {
  const entries = Object.entries(settings).flatMap(([key, value]): [string, Json | undefined][] =>
    value instanceof Object && !Array.isArray(value)
      ? Object.entries(flattened(value, `${prefix}${key}.`))
      : [[`${prefix}${key}`.replace(/^(index\.)?/, 'index.'), value]],
  );
  return Object.fromEntries(entries);
}

const only = (settings: Settings, keeps: (name: string) => boolean): Settings =>
  Object.fromEntries(Object.entries(settings).filter(([name]) => keeps(name)));

const uuidOf = (index: Index | undefined): Json | undefined => index?.settings['index.uuid'];

export class Target {
  readonly name: string;
  /** The option under which the old rows go. */
  readonly clearing?: 'loadMode' | 'truncate' | 'cleanup';
  /** The new index that is being filled, under loadMode replace. */
  private stage?: { name: string; refresh: Json; aliases: Index['aliases']; mayBeLive: boolean };
  /** The index that is being filled, as it was before the first row. */
  private filled?: Index;

  constructor(
    private readonly cluster: Cluster,
    private readonly context: PluginContext<Options>,
  ) {
    const { index, alias, loadMode, cleanup, truncate } = context.options;
    this.name = checkName(index, 'index');
    if (index !== index.toLowerCase()) refuse(`the index "${index}" must be named in lower case`);
    if (alias && checkName(alias, 'alias') === index) refuse('alias must differ from index');
    if (truncate ?? cleanup) this.clearing = truncate ? 'truncate' : 'cleanup';
    if (loadMode !== 'replace') return;
    if (this.clearing) refuse(`loadMode replace takes the place of ${this.clearing}. Remove one of them`);
    this.clearing = 'loadMode';
  }

  /** Where the tasks send their rows. */
  get destination(): string {
    return this.stage?.name ?? this.name;
  }

  /** What the rows will meet, as far as that is known before anything is created. */
  async plan(fields: Field[]): Promise<Definition> {
    const old = await this.findOld();
    return old && !this.clearing ? old : this.define(fields, await this.baseOf(old));
  }

  async prepare(fields: Field[]): Promise<void> {
    await this.makeDestination(fields);
    this.filled = await this.mapped(this.destination, fields);
  }

  private async makeDestination(fields: Field[]): Promise<void> {
    const { cluster, name, clearing } = this;
    const old = await this.findOld();
    if (clearing && (old ?? clearing === 'loadMode'))
      await this.createStage(this.define(fields, await this.baseOf(old)));
    if (clearing === 'loadMode' || (old && !clearing)) return;
    if (old) {
      // The stage has shown that the server takes the new definition.
      await this.abort();
      await cluster.call('DELETE', [name]).catch(unless(404));
    }
    const kept = { mappings: {}, settings: this.keptByTruncate(old) };
    await this.create(name, { ...this.define(fields, kept), aliases: old?.aliases });
  }

  /** Reads the index, after mapping those of the fields that the server would otherwise guess from their first value. */
  async mapped(name: string, fields: Field[], signal?: AbortSignal): Promise<Index> {
    const { dynamic } = this.context.options;
    const index = await this.cluster.find(name, signal);
    if (!index) throw new DataxError('STATE', `the index ${name} was deleted during the run`);
    const hasTemplates = Boolean(index.mappings.dynamic_templates?.length);
    const missing = fields.filter(({ option, mapping }) => {
      const isLeftToServer = dynamic
        ? hasTemplates || ['text', 'keyword'].includes(mapping.type ?? '')
        : hasTemplates && !option.type;
      return lookUp(index.mappings, option.name) === 'maps' && !isLeftToServer;
    });
    if (missing.length === 0) return index;
    const properties = Object.fromEntries(missing.map(({ option, mapping }) => [option.name, mapping]));
    // An account that may only write leaves the mapping to the server too.
    await this.cluster
      .call('PUT', [index.name, '_mapping'], { json: { properties }, signal })
      .catch(unless(403));
    return this.mapped(name, [], signal);
  }

  /** The id of some document, if there is any. */
  async someId(): Promise<string | undefined> {
    await this.refresh(this.name).catch(unless(404));
    const query = { size: '1', _source: 'false', terminate_after: '1' };
    const found = await this.cluster
      .call<{ hits: { hits: { _id: string }[] } }>('GET', [this.name, '_search'], { query })
      .catch(unless('index_not_found_exception'));
    return found?.hits.hits.at(0)?._id;
  }

  /** Makes the rows searchable, and a stage the job's index. `count` is how many documents a stage must have, if that is known. */
  async publish(count: number | undefined): Promise<void> {
    const { cluster, stage, filled } = this;
    // A request to an index that was deleted creates it again, with only the later rows. Behind an alias, indexes come and go.
    if (filled?.name === this.destination && uuidOf(await cluster.find(filled.name)) !== uuidOf(filled))
      throw new DataxError(
        'STATE',
        `the index ${filled.name} was deleted during the load, perhaps by another run`,
      );
    if (!stage) return this.refresh(this.name);
    await cluster.call('PUT', [stage.name, '_settings'], { json: { [REFRESH]: stage.refresh } });
    await this.refresh(stage.name);
    const found =
      count === undefined
        ? count
        : (await cluster.call<{ count: number }>('GET', [stage.name, '_count'])).count;
    if (found !== count)
      throw new DataxError(
        'STATE',
        `the new index ${stage.name} has ${found} document(s), though ${count} were written`,
      );
    stage.mayBeLive = true;
    // The server refuses a swap that names an index which is gone, as after a lost reply or another run's swap.
    for (
      let tries = 1;
      !(await this.swap(stage.name).catch(tries < SWAP_TRIES ? unless(400, 404) : undefined));
      tries++
    );
    this.stage = undefined;
  }

  async setAlias(): Promise<void> {
    const { alias, aliasMode } = this.context.options;
    if (!alias) return;
    const { name: index } = await this.mapped(this.name, []);
    const holders = await this.cluster.indexesOf(alias);
    const others = holders.filter(({ name }) => name !== index && aliasMode === 'exclusive');
    const actions = [
      ...others.map(({ name }) => ({ remove: { index: name, alias } })),
      // Adding it again would drop its filter.
      ...(holders.some(({ name }) => name === index) ? [] : [{ add: { index, alias } }]),
    ];
    if (actions.length > 0) await this.cluster.call('POST', ['_aliases'], { json: { actions } });
  }

  /** Deletes the stage. */
  async abort(): Promise<void> {
    const { stage } = this;
    this.stage = undefined;
    if (!stage || stage.mayBeLive) return;
    const signal = this.context.signal.aborted ? AbortSignal.timeout(CLEAN_UP_MS) : undefined;
    await this.cluster.call('DELETE', [stage.name], { signal }).catch(unless(404));
  }

  private isStage(name: string): boolean {
    return name.startsWith(this.name) && STAGE_SUFFIX.test(name.slice(this.name.length));
  }

  private async findOld(): Promise<Index | undefined> {
    const { cluster, name, clearing } = this;
    const old = await cluster.find(name);
    if (!clearing || !old || old.name === name) return old;
    if (clearing !== 'loadMode')
      refuse(`${name} is an alias, which ${clearing} cannot delete. Use "loadMode": "replace"`);
    if ((await cluster.indexesOf(name)).length > 1)
      refuse(`${name} is an alias of several indexes, so loadMode cannot replace it`);
    return old;
  }

  private keptByTruncate(old: Index | undefined): Settings {
    const { includeSettingKeys } = this.context.options;
    return only(old?.settings ?? {}, (name) =>
      includeSettingKeys.some((key) => `${name}.`.startsWith(`index.${key}.`)),
    );
  }

  /** What a new index starts from. A stage has another name, so it may not match the templates of the job's. */
  private async baseOf(old: Index | undefined): Promise<Definition> {
    if (old && this.clearing === 'loadMode')
      return { mappings: old.mappings, settings: only(old.settings, (name) => !NOT_INHERITED.test(name)) };
    // Elasticsearch has this request since 7.9, and it needs a right that few accounts have.
    const { template } =
      (await this.cluster
        .call<{ template?: Partial<Definition> }>('POST', ['_index_template', '_simulate_index', this.name])
        .catch(unless(400, 401, 403, 404, 405))) ?? {};
    const settings = { ...flattened(template?.settings ?? {}), ...this.keptByTruncate(old) };
    return {
      mappings: template?.mappings ?? {},
      settings: only(settings, (name) => !NOT_INHERITED.test(name)),
    };
  }

  /** Lays what the job declares over a definition. Fields without a type come later, since a template may map them. */
  private define(fields: Field[], base: Definition): Definition {
    const { dynamic, dstDynamic, settings = {} } = this.context.options;
    const isClosed = dstDynamic !== undefined && String(dstDynamic) !== 'true';
    let mappings: Mapping = {
      ...base.mappings,
      ...(dstDynamic !== undefined && !dynamic && { dynamic: dstDynamic }),
    };
    for (const { option, mapping } of dynamic ? [] : fields)
      if (option.type ?? (isClosed && typeof lookUp(mappings, option.name) === 'string'))
        mappings = withField(mappings, option.name, mapping);
    return { mappings, settings: { ...base.settings, ...flattened(settings) } };
  }

  private async create(name: string, definition: Definition & Partial<Index>): Promise<void> {
    await this.cluster
      .call('PUT', [name], { json: definition })
      .catch(unless('resource_already_exists_exception'));
  }

  /** It is not refreshed until it is full, which is faster, and keeps its rows from searches with a wildcard. */
  private async createStage({ mappings, settings }: Definition): Promise<void> {
    const time = Date.now().toString(36).padStart(9, '0');
    const name = checkName(`${this.name}-datax-${time}${randomBytes(3).toString('hex')}`, 'new index');
    const stage = (this.stage = { name, refresh: settings[REFRESH] ?? null, aliases: {}, mayBeLive: false });
    await this.create(name, { mappings, settings: { ...settings, [REFRESH]: '-1' } });
    // A template's aliases wait for the swap, or their searches would find the old rows and the new.
    stage.aliases = (await this.mapped(name, [])).aliases;
    const actions = Object.keys(stage.aliases).map((alias) => ({ remove: { index: name, alias } }));
    if (actions.length > 0)
      await this.cluster.call('POST', ['_aliases'], { json: { actions } }).catch(unless(404));
  }

  /** Leftovers go in the same step, so that no other run can have made one of them the job's index meanwhile. */
  private async swap(index: string): Promise<true> {
    const { cluster, name } = this;
    const old = await this.findOld();
    if (old?.name === index) return true;
    const stages = Object.keys(await cluster.call<object>('GET', [`${name}-datax-*`, '_alias']));
    const doomed = new Set(stages.filter((other) => this.isStage(other) && other < index));
    // An index that someone else has put behind the alias only loses that alias.
    const isOwn = old !== undefined && (old.name === name || this.isStage(old.name));
    if (isOwn) doomed.add(old.name);
    const aliases = { ...this.stage?.aliases, [name]: old?.aliases[name] ?? {}, ...(isOwn && old.aliases) };
    const actions = [
      ...Object.entries(aliases).map(([alias, own]) => ({ add: { ...own, index, alias } })),
      ...(old && !isOwn ? [{ remove: { index: old.name, alias: name } }] : []),
      ...[...doomed].map((other) => ({ remove_index: { index: other } })),
    ];
    await cluster.call('POST', ['_aliases'], { json: { actions } });
    if (old && !isOwn)
      this.context.log.info(`${name} is now an alias of ${index}. The index ${old.name} is left as it is.`);
    return true;
  }

  private async refresh(name: string): Promise<void> {
    const answer = await this.cluster
      .call<{ _shards?: { failed: number } }>('POST', [name, '_refresh'])
      .catch(unless(403));
    if (!answer)
      this.context.log.warn(
        `The account may not refresh ${name}, so new rows are found only after the server has.`,
      );
    if (answer?._shards?.failed)
      throw new DataxError('IO', `${answer._shards.failed} shard(s) of ${name} could not be refreshed`);
  }
}
