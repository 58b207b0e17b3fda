// The values inside the text of an array, a range or a composite. What is malformed is left for the server to refuse.

const QUOTED = String.raw`"[^"\\]*(?:\\[^][^"\\]*)*"|\\[^]`;
const ELEMENT = new RegExp(String.raw`(?:${QUOTED}|[^"\\{},]+)+`, 'g');
const FIELD = new RegExp(String.raw`(?:${QUOTED}|[^"\\,]+)*`, 'y');
const RANGE = new RegExp(String.raw`[[(](?:${QUOTED}|[^"\\\])])*[\])]`, 'g');

/** Of all its dimensions, without NULLs. */
export function elementsOf(array: string): string[] {
  return (array.slice(array.indexOf('{')).match(ELEMENT) ?? [])
    .map((element) => element.trim())
    .filter((element) => !/^(null)?$/i.test(element))
    .map(unquote);
}

/** Of a composite, or the bounds of a range. An empty text stands for NULL. */
export function fieldsOf(text: string): string[] {
  const inside = text.trim().slice(1, -1);
  const fields: string[] = [];
  for (let at = 0; at <= inside.length; at++) {
    FIELD.lastIndex = at;
    const [field = ''] = FIELD.exec(inside) ?? [];
    fields.push(unquote(field));
    at += field.length;
  }
  return fields;
}

export function rangesOf(multirange: string): string[] {
  return multirange.match(RANGE) ?? [];
}

function unquote(text: string): string {
  return text.replace(
    /\\([^])|(?<!^)"(")|"/g,
    (_, escaped?: string, doubled?: string) => escaped ?? doubled ?? '',
  );
}
