/** `Map.groupBy`, which Node 20 lacks, with a choice of what is kept of each item. */
export function groupBy<Item, Key, Value>(
  items: Item[],
  entryOf: (item: Item) => [Key, Value],
): Map<Key, Value[]> {
  const groups = new Map<Key, Value[]>();
  for (const [key, value] of items.map(entryOf)) if (!groups.get(key)?.push(value)) groups.set(key, [value]);
  return groups;
}
