import { BadValue, chooseCast } from 'datax-ts/plugin';
import type { Column, ColumnRules, ColumnSettings, Logger, Rule } from 'datax-ts/plugin';
import {
  emptyRules,
  isNumeric,
  watchNegativeZero,
  watchOf,
  watchSeconds,
} from '../../common/rdbms/writer/value-rules.js';
import type { Watch } from '../../common/values/rounding.js';
import { isZeroDate } from '../../common/values/zero-date.js';
import { numberRules } from './number-rules.js';
import type { TargetColumn } from './target-table.js';
import { textRules } from './text-rules.js';

export interface RuleSettings {
  strict: boolean;
  emptyAsNull: boolean;
  /** The session's `sql_mode` refuses 0000-00-00. */
  refusesZeroDates: boolean;
  isMariaDb: boolean;
  columnSettings: ColumnSettings;
  log: Logger;
}

const POINT = 0x2e;
const KEEP_ZERO_DATES = `To keep them, add "session": ["SET sql_mode = ''"] to the writer`;

/** MariaDB cuts them too, but with a note that looks like damage. */
const cutNanoseconds: Rule = (bytes, start, end) => {
  for (let point = end - 8; point >= Math.max(start, end - 10); point--)
    if (bytes[point] === POINT) return bytes.subarray(start, point + 7);
  return undefined;
};

/** Everything between a reader's value and the text that the server gets for it, apart from the time zone. */
export function columnRules(from: Column, to: TargetColumn, settings: RuleSettings): ColumnRules {
  const { strict, log } = settings;
  const watch = watchOf(to, log);
  if (to.nativeType === 'bit' && from.type === 'bytes') return { rules: [] };

  const rules = [
    ...emptyRules(from, to, settings.emptyAsNull),
    ...chooseCast(from, strict ? to : leftToServer(from, to), settings.columnSettings),
    ...(isNumeric(to) ? numberRules(from, to, watch) : []),
    ...(to.float && settings.isMariaDb ? [watchNegativeZero(watch)] : []),
    ...(to.type === 'date' ? dateRules(from, to, settings, watch) : textRules(from, to, strict, watch)),
  ];
  const fillsNull = strict && to.nativeType === 'timestamp' && !to.nullable;
  return {
    rules,
    onNull: fillsNull
      ? new BadValue('the column cannot be NULL, and the server would store the current time')
      : undefined,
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
  { refusesZeroDates, isMariaDb, log }: RuleSettings,
  watch: Watch,
): Rule[] {
  const rules = watchSeconds(from, to, watch);
  if (rules.length > 0 && isMariaDb) rules.push(cutNanoseconds);
  if (to.temporal !== 'time' && refusesZeroDates) {
    rules.push((bytes, start) => {
      if (!isZeroDate(bytes, start)) return undefined;
      if (!to.nullable) throw new BadValue(`the server's sql_mode refuses zero dates. ${KEEP_ZERO_DATES}`);
      log.warn(
        `Column "${to.name}" gets NULL for 0000-00-00, as in DataX, since the server's sql_mode refuses zero dates. ${KEEP_ZERO_DATES}.`,
      );
      return null;
    });
  }
  return rules;
}
