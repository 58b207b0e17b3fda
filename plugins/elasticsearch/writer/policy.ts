import { GrowingBuffer } from 'datax-ts/files';
import { BadValue, type Cell, type ColumnSettings, type Rule } from 'datax-ts/plugin';
import type { Options } from './layout.js';

/** What the rules for a job's values have in common. */
export interface Policy {
  settings: ColumnSettings;
  /** The server parses an updated document and writes it anew, with doubles for its decimals. */
  isRewritten: boolean;
  /** Makes the row dirty, unless the job rounds. */
  lose: (effect: string) => void;
}

export function policyOf({ round, actionType }: Options, settings: ColumnSettings): Policy {
  return {
    settings,
    isRewritten: actionType === 'update',
    lose(effect) {
      if (!round) throw new BadValue(`${effect}. To accept that, set "round": true`);
    },
  };
}

/** One rule that applies several. */
export function inTurn(rules: Rule[]): Rule {
  const held = new GrowingBuffer();
  return (bytes, start, end, row) => {
    let result: Cell | undefined;
    for (const rule of rules) {
      if (result !== undefined) {
        if (result === null) break;
        // A rule may reuse the buffer that it has returned.
        held.length = start = 0;
        held.append(typeof result === 'string' ? Buffer.from(result) : result);
        ({ bytes, length: end } = held);
      }
      const replacement = rule(bytes, start, end, row);
      if (replacement !== undefined) result = replacement;
    }
    return result;
  };
}
