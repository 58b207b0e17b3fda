// MongoDB's operators look like variables.

/** No job names a variable like these, so they may also stand alone, as in a writer's `condition`. */
const COMPARISONS = 'gte?|lte?|eq|ne|n?in|and|n?or|not';
/** These are operators only as keys, since a job may well have a variable named `date` or `type`. */
const OTHERS =
  'all|size|type|exists|mod|regex|options|elemMatch|expr|text|search|date|oid|uuid|timestamp|bits(?:All|Any)(?:Set|Clear)|m(?:in|ax)(?:Distance|Key)|sampleRate';
const COMPARISON = new RegExp(String.raw`^\$(?:${COMPARISONS})$`);
const KEY = new RegExp(String.raw`(?<=[{,]\s{0,64}["']?)\$(?:${COMPARISONS}|${OTHERS})["']?\s{0,64}:`, 'y');

export function isComparison(token: string): boolean {
  return COMPARISON.test(token);
}

/** Whether an operator starts here as a key of the filter. */
export function isOperatorAt(filter: string, index: number): boolean {
  KEY.lastIndex = index;
  return KEY.test(filter);
}
