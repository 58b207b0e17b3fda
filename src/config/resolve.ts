import { DataxError } from '../errors.js';
import { homePath } from '../home.js';
import type { JsonObject } from '../json.js';
import type { PluginKind, PluginSpec } from '../plugin/catalog.js';
import type { Findings } from './conform.js';
import type { Content, HandlerEntry, JobConfig, JobFile, SideEntry } from './job-config.js';
import jobSchema from './job.schema.json' with { type: 'json' };
import { PluginResolver, type PluginSource } from './resolve-plugin.js';
import { toJson, type Tree } from './tree.js';
import { applySchema, loadValidator } from './validate.js';

const MOST_ERRORS_SHOWN = 20;

/** Validates a merged job, then the parameters of each plugin that will run. */
export async function resolveJob(
  tree: Tree,
  source: PluginSource,
  findings: Findings,
): Promise<Omit<JobConfig, 'id' | 'restart' | 'resetsMark' | 'onlyVerifies'>> {
  const file = applySchema(
    tree,
    await loadValidator(jobSchema, homePath('dist/job.validate.cjs')),
    '',
    findings,
  ) as JobFile;
  throwErrors(findings);
  const { name, jobInfo, setting, content } = file.job;
  if (setting.errorLimit.percentage === undefined) setting.errorLimit.record ??= 0;
  const entries = setting.runAllContent ? content : content.slice(0, 1);
  if (entries.length < content.length) {
    findings.warnings.push(
      `job.content has ${content.length} entries. Only the first runs, as in DataX; the others will not run unless job.setting.runAllContent is true.`,
    );
  }
  findings.errors.push(...unsupportedFeatures(file));
  throwErrors(findings);

  const resolver = new PluginResolver(source, file.plugin, findings);
  const resolvePlugin = (kind: PluginKind, entry: SideEntry, path: string): Promise<PluginSpec> =>
    resolver.resolve(kind, entry.name, entry.parameter, path);

  const contents: Content[] = [];
  for (const [index, { reader, writer, transformer = [] }] of entries.entries()) {
    const path = `job.content[${index}]`;
    const content: Content = {
      reader: await resolvePlugin('reader', reader, `${path}.reader`),
      writer: await resolvePlugin('writer', writer, `${path}.writer`),
      transformers: [],
    };
    for (const [place, entry] of transformer.entries())
      content.transformers.push(await resolvePlugin('transformer', entry, `${path}.transformer[${place}]`));
    contents.push(content);
  }

  const resolveHandler = async (handler: HandlerEntry, path: string): Promise<PluginSpec> => {
    const { pluginType, pluginName, parameter } = handler;
    const inJob = contents.map((pair) => pair[pluginType]).find((plugin) => plugin.name === pluginName);
    return inJob && !parameter ? inJob : resolvePlugin(pluginType, { name: pluginName, parameter }, path);
  };
  const preHandler = file.job.preHandler && (await resolveHandler(file.job.preHandler, 'job.preHandler'));
  const postHandler = file.job.postHandler && (await resolveHandler(file.job.postHandler, 'job.postHandler'));
  throwErrors(findings);

  const document = toJson(tree) as JsonObject;
  return {
    name,
    jobInfo,
    preHandler,
    postHandler,
    contents,
    setting,
    column: file.common.column,
    core: file.core,
    document,
  };
}

/** Keys that change what a job does, so that running without them would give a wrong result. */
function* unsupportedFeatures({ core }: JobFile): Iterable<string> {
  if (core.container.model === 'taskGroup') {
    yield 'core.container.model "taskGroup" is internal to DataX and is not supported. Run the whole job instead';
  }
}

function throwErrors({ errors }: Findings): void {
  if (errors.length === 0) return;
  const list = errors.slice(0, MOST_ERRORS_SHOWN).map((error) => `\n  - ${error}`);
  throw new DataxError(
    'CONFIG',
    errors.length === 1 ? errors[0] : `the job has ${errors.length} errors:${list.join('')}`,
  );
}
