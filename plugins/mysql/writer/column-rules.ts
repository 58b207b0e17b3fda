import { BadValue, dates, screened, type Column, type ColumnRules, type Rule } from 'datax-ts/plugin';
import { refuseFinerSeconds, refuseNegativeZero, zeroDateRule, type Policy, type Refuse } from 'datax-ts/sql';
import { boolRules, numberRules } from './number-rules.js';
import type { TargetColumn } from './target-table.js';
import { isStoredText, storedTextRules, textRules } from './text-rules.js';

export interface RuleSettings {
  strict: boolean;
  /** The session's `sql_mode` refuses 0000-00-00. */
  refusesZeroDates: boolean;
  isMariaDb: boolean;
}

const POINT = 0x2e;
const NO_ZERO_DATES = `the server's sql_mode refuses zero dates. To keep them, add "session": ["SET sql_mode = ''"] to the writer`;

/** MariaDB cuts them too, but with a note that looks like damage. */
const cutNanoseconds: Rule = (bytes, start, end) => {
  for (let point = end - 8; point >= Math.max(start, end - 10); point--)
    if (bytes[point] === POINT) return bytes.subarray(start, point + 7);
  return undefined;
};
screened(cutNanoseconds, dates({ scale: 6 }));

/** Everything between a reader's value and the text that the server gets for it, apart from the time zone. */
export function columnRules(
  from: Column,
  to: TargetColumn,
  policy: Policy,
  settings: RuleSettings,
): ColumnRules {
  const { strict } = settings;
  const { refuse, onNull } = policy;
  if (to.nativeType === 'bit' && from.type === 'bytes') return { rules: [], onNull };
  if (isStoredText(from)) return { rules: storedTextRules(from, to, refuse), onNull };

  const rules = [
    ...policy.emptyRules(from, to),
    ...boolRules(from, to),
    ...policy.castRules(from, strict || refuse ? to : leftToServer(from, to)),
    ...numberRules(from, to, refuse),
    ...(to.float && settings.isMariaDb && refuse ? [refuseNegativeZero(refuse)] : []),
    ...(to.type === 'date' ? dateRules(from, to, settings, refuse) : textRules(from, to, strict, refuse)),
  ];
  const fillsNull = strict && to.nativeType === 'timestamp' && !to.nullable;
  return {
    rules,
    onNull: fillsNull
      ? new BadValue('the column cannot be NULL, and the server would store the current time')
      : onNull,
  };
}

/** Without `strict`, the casts that only refuse values are left out, so that the server cuts or rounds them. */
function leftToServer(from: Column, to: TargetColumn): Column {
  if (to.nativeType.endsWith('int') && (from.type === 'string' || from.type === 'double'))
    return { ...to, type: from.type };
  return to.temporal === 'date' ||
    (to.temporal === 'time' && from.type === 'date' && from.temporal !== 'time')
    ? { ...to, temporal: 'datetime' }
    : to;
}

function dateRules(
  from: Column,
  to: TargetColumn,
  { refusesZeroDates, isMariaDb }: RuleSettings,
  refuse: Refuse | undefined,
): Rule[] {
  const mayHaveNanoseconds = to.temporal !== 'date' && (from.type !== 'date' || (from.scale ?? Infinity) > 6);
  return [
    ...(refuse ? refuseFinerSeconds(from, to, refuse) : []),
    ...(isMariaDb && mayHaveNanoseconds ? [cutNanoseconds] : []),
    ...(to.temporal !== 'time' && refusesZeroDates ? [zeroDateRule(from, to, NO_ZERO_DATES)] : []),
  ];
}
