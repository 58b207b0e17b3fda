import type { OptionSchema } from '../loader/option-schema.js';
import type { ValueContext } from './findings.js';
import { isComparison } from './mongodb-operators.js';
import type { MissingVariable, Scalar } from './tree.js';

const NEARBY = 64;
const TIME_VARIABLE = /date|day|month|year|hour|time|^\$d[st]$/i;
const SCRIPT_LITERAL = /\/\/.*|`(?:\\[^]|[^\\`])*`|'(?:\\.|[^\\'\n])*'|"(?:\\.|[^\\"\n])*"/g;

/** Reports a value's undefined and blank variables: as errors if they could change the job's result, else as warnings. */
export function checkVariables(scalar: Scalar, schema: OptionSchema, context: ValueContext): void {
  const { text } = scalar;
  const { path, affectsResult, isCode, secrets } = context;
  const inString = isCode ? quotedPartsOf(text) : () => true;
  const seen = new Set<string>();
  for (const variable of scalar.missing) {
    const { token, blank } = variable;
    if (variable.problem) {
      context.errors.push(variable.problem);
      continue;
    }
    if (seen.has(token) || !(blank || (inString(variable.at) && isPlaceholder(text, variable)))) continue;
    seen.add(token);
    const isSecret = schema.secret === true || secrets.all.some((secret) => secret.includes(token));
    // In a password, "$word" is usually meant as it stands.
    if (isSecret && !blank && !token.startsWith('${')) continue;
    const name = isSecret && text !== '' && text !== token ? 'a variable' : token;
    const problem = `${path} uses ${name}, which is ${blank ? 'blank' : 'not defined'}`;
    // A blank from the environment or a file is inserted as it is, and may be a delimiter.
    const isInserted = blank && /^\$\{(env|file):/.test(token);
    if (schema.strictVariables ?? (affectsResult && !isSecret && !isInserted))
      context.errors.push(isInserted ? problem : `${problem}. ${remedyFor(variable)}`);
    else context.warnings.push(`${problem}.`);
  }
}

function remedyFor({ token, blank }: MissingVariable): string {
  const define = 'Give it a value with -p "-Dname=value"';
  if (blank) return define;
  const escape = 'If the text is meant as it stands, write ${$} for its $';
  const forDates = 'For a date, write ${date:yyyyMMdd}, or ${date:-1d:yyyyMMdd} for yesterday';
  if (!/^\$(\w+|\{[\w.-]+\})$/.test(token))
    return `Only \${name} and \${name:-default} are filled in, from -p "-Dname=value". ${forDates}. ${escape}`;
  return [define, ...(TIME_VARIABLE.test(token) ? [forDates] : []), escape].join('. ');
}

/** Whether a `$` with a word after it stands for a value, and is not a part of a name or of another language. */
function isPlaceholder(text: string, { token, at }: MissingVariable): boolean {
  if (!/^\$\w/.test(token)) return true;
  const before = text.slice(Math.max(0, at - NEARBY), at);
  const after = text.slice(at + token.length, at + token.length + NEARBY);
  // `V$SESSION` and `pa$$word` are whole words, but `p$bizdate` is a partition's name.
  const isInName = (TIME_VARIABLE.test(token) ? /(\bg?v|\$)$/i : /[\p{Script=Latin}$]\d*$/u).test(before);
  const isParameter = /^\$\d/.test(token);
  const isDollarQuote = after.startsWith('$') && new RegExp(`\\${token}\\$(?!\\w)`).test(text);
  const isMemberName =
    /[{,]\s*["']?$/.test(before) && /^(["']\s*:|:(?!\d))/.test(after) && text.includes('{');
  const isSearchPath = token === '$user' && /search_?path/i.test(text);
  const isOperator = isComparison(token);
  return !(isInName || isParameter || isDollarQuote || isMemberName || isSearchPath || isOperator);
}

/** In JavaScript, `$name` is an identifier and `${name}` a part of a template, except inside a plain string. */
function quotedPartsOf(code: string): (at: number) => boolean {
  const isQuoted = new Uint8Array(code.length);
  for (const { 0: literal, index } of code.matchAll(SCRIPT_LITERAL))
    if (/^['"]/.test(literal)) isQuoted.fill(1, index, index + literal.length);
  return (at) => isQuoted[at] === 1;
}
