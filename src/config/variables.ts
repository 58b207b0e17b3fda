import { basename, resolve } from 'node:path';
import { DataxError } from '../errors.js';
import { MAX_JOB_BYTES, MAX_JOB_VALUES } from '../limits.js';
import { isSecretName, type Secrets } from '../log/secrets.js';
import { withHome } from './config-folder.js';
import { readTextFile } from './source.js';
import { isOperatorAt } from './mongodb-operators.js';
import { Scalar, type MissingVariable } from './tree.js';

export interface VariableSources {
  defined: ReadonlyMap<string, string>;
  /** The folder that `${file:}` paths start from. Absent when the job may read neither files nor the environment. */
  folder?: string;
  /** Puts a stand-in for each `${env:}` and `${file:}`, which another machine will read. */
  keepsExternal?: boolean;
  /** Learns the value of `${env:DB_PASSWORD}` and the like, wherever the job uses it. */
  secrets: Secrets;
  /** The value of `${date:SPEC}`, which stands in `text`. Without one, it stays as written. */
  date?: (spec: string, text: string) => string | undefined;
  /** The files that have been read, by their paths. A pipe can be read only once, however often the job is parsed. */
  files?: Map<string, string>;
  /** Collects why variables have no value, so that all can be named. Without it, the first such error is thrown. */
  problems?: DataxError[];
}

/** Text whose braces are balanced, up to three deep. */
const BALANCED = [1, 2, 3].reduce(
  (inner) => String.raw`(?:[^{}\n]|\{${inner}\}){0,1000}`,
  String.raw`[^{}\n]{0,1000}`,
);

const LONGEST_OPTION = 64;
const ESCAPE = '${$}';
// As a key in a filter, one of MongoDB's operators is no variable, even if the job has one named `date` or `type`.
const FILTER_OPTIONS = ['query', 'json'];
const FORMS = [
  String.raw`\$\{\$\}`,
  String.raw`\$\{(?<defaulted>env:[^{}\n:]+|(?!date:|file:)[\w.-]+):-(?<fallback>${BALANCED})\}`,
  String.raw`\$\{date:(?<spec>${BALANCED})\}`,
  String.raw`\$\{(?<braced>(?:env|file):[^{}\n]+|[\w.-]+)\}`,
  String.raw`\$(?<bare>\w+)`,
  // What a shell or a scheduler should have filled in: `${day:=x}`, `$(date)`, `$[yyyy-MM-dd-1]`. JSON paths have `$[0]`.
  String.raw`\$(?=(?<foreign>\{[^{}\n]{1,200}\}|\{[\w.:]{1,200}:-|\([a-zA-Z][^\n)]{0,200}\)|\[[^\]\n"']{0,100}(?:yy|YY|MM|dd|HH)[^\]\n]{0,100}\]))`,
];
const DOLLAR = new RegExp(FORMS.join('|'), 'g');
const EXTERNAL = /^(env|file):(.*)/s;
const INNER_VARIABLE = new RegExp(String.raw`\$\{${BALANCED}\}`, 'g');
// After `${date:-`, this is an offset or an attempt at one. Anything else is the default of a variable named date.
const OFFSET = /^-(\d+ ?[a-zDHMWY]+([+:-]|$)|\d{1,3}$|yy|.*:.*(yy|MM|dd|HH))/;

/**
 * Makes the function that replaces the variables in each string of one file. It takes one pass, so that a
 * value is never read as JSON or expanded again. `key` is the one that the string stands under.
 */
export function variableExpander(sources: VariableSources): (text: string, key?: string) => Scalar {
  const expander = new Expander(sources);
  return (text, key = '') => {
    if (!text.includes('$')) return new Scalar(text);
    return expander.expand(text, FILTER_OPTIONS.includes(key) && text.trimStart().startsWith('{'));
  };
}

class Expander {
  private readonly files: Map<string, string>;
  private uses = 0;
  private size = 0;

  constructor(private readonly sources: VariableSources) {
    this.files = sources.files ?? new Map<string, string>();
  }

  expand(text: string, isFilter = false): Scalar {
    const missing: MissingVariable[] = [];
    let hasVariable = false;
    let expanded = '';
    let end = 0;
    for (const match of text.matchAll(DOLLAR)) {
      const { 0: token, index } = match;
      if (isFilter && isOperatorAt(text, index)) continue;
      const value = this.replace(token, match.groups ?? {}, text);
      const isFilled = value.hasVariable && value.missing.length === 0;
      if (isFilled) this.size += value.text.length;
      if (++this.uses > MAX_JOB_VALUES || this.size > MAX_JOB_BYTES) throw tooMany();
      const urlOption = /[?&;](\w+)=$/.exec(text.slice(Math.max(0, index - LONGEST_OPTION), index))?.[1];
      if (isFilled && urlOption && isSecretName(urlOption)) this.sources.secrets.add(value.text);
      expanded += text.slice(end, index);
      for (const variable of value.missing) missing.push({ ...variable, at: variable.at + expanded.length });
      expanded += value.text;
      hasVariable ||= value.hasVariable;
      end = index + token.length;
    }
    return new Scalar(expanded + text.slice(end), false, missing, hasVariable);
  }

  private replace(token: string, parts: Partial<Record<string, string>>, text: string): Scalar {
    const { defaulted, fallback, spec, braced, bare = '', foreign } = parts;
    if (token === ESCAPE) return new Scalar('$');
    if (foreign) return new Scalar('$', false, [{ token: token + foreign, blank: false, at: 0 }]);
    if (spec === undefined) return this.variable(token, defaulted ?? braced ?? bare, fallback);
    const isDefault = spec.startsWith('-') && !OFFSET.test(spec.replace(INNER_VARIABLE, '0000'));
    return isDefault ? this.variable(token, 'date', spec.slice(1)) : this.date(token, spec, text);
  }

  private date(token: string, written: string, text: string): Scalar {
    const spec = this.expand(written);
    if (spec.missing.length > 0) return spec;
    return this.orProblem(token, () => {
      try {
        return filled(this.sources.date?.(spec.text, text) ?? token);
      } catch (error) {
        throw error instanceof DataxError ? new DataxError(error.code, `${token}: ${error.message}`) : error;
      }
    });
  }

  /** As in a shell, the default also takes the place of a blank value. */
  private variable(token: string, name: string, fallback?: string): Scalar {
    const { defined, folder, keepsExternal, secrets } = this.sources;
    const [, scheme, location = name] = EXTERNAL.exec(name) ?? [];
    const isSecret = (): boolean => isSecretName(basename(location));
    if (fallback && isSecret()) secrets.add(fallback);
    // The default travels with the job, so it counts where a secret is looked for.
    if (scheme && keepsExternal)
      return filled(`\${${Buffer.from(token).toString('hex')}}${this.expand(fallback ?? '').text}`);
    if (scheme && folder === undefined)
      throw new DataxError(
        'CONFIG',
        `a job from a URL may not read ${token}. If you trust it, add --trust-url`,
      );
    const valueOf = (value: string | undefined): Scalar => {
      if (value?.trim()) return filled(value);
      if (fallback === undefined) {
        const missing = [{ token, blank: value !== undefined, at: 0 }];
        return new Scalar(scheme && value !== undefined ? value : token, false, missing, true);
      }
      const { text, missing } = this.expand(fallback);
      return new Scalar(text, false, missing, true);
    };
    if (!scheme) return valueOf(defined.get(name));
    return this.orProblem(token, () => {
      const value = scheme === 'file' ? this.readFile(token, location) : readEnvironment(location);
      if (value === undefined && fallback === undefined)
        throw new DataxError(
          'CONFIG',
          `${token} is used, but the environment variable ${location} is not set`,
        );
      if (value && isSecret()) secrets.add(value);
      return valueOf(value);
    });
  }

  private readFile(token: string, location: string): string {
    const path = resolve(this.sources.folder ?? '', withHome(location));
    const text = this.files.get(path) ?? readTextFile(path, `the file of ${token}`).replace(/\r?\n$/, '');
    this.files.set(path, text);
    return text;
  }

  private orProblem(token: string, read: () => Scalar): Scalar {
    const { problems } = this.sources;
    try {
      return read();
    } catch (error) {
      if (!(problems && error instanceof DataxError) || this.uses > MAX_JOB_VALUES) throw error;
      problems.push(error);
      return new Scalar(token, false, [{ token, blank: false, at: 0, problem: error.message }], true);
    }
  }
}

function filled(text: string): Scalar {
  return new Scalar(text, false, [], true);
}

function readEnvironment(name: string): string | undefined {
  return Object.hasOwn(process.env, name) ? process.env[name] : undefined;
}

function tooMany(): DataxError {
  const limits = `${MAX_JOB_VALUES} uses and ${MAX_JOB_BYTES >> 20} MiB of values`;
  return new DataxError('CONFIG', `the job's variables exceed the limits of ${limits}`);
}
