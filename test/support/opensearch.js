// Reads an index back through the vendor's client.

import { Client, Serializer } from '@opensearch-project/opensearch';

const TOKENS = /"(?:[^"\\]|\\.)*"|(-?\d[\d.eE+-]*)/g;

/** The client would round long numbers, so each number comes as its text. */
class ExactSerializer extends Serializer {
  deserialize(json) {
    return JSON.parse(json.replace(TOKENS, (token, number) => (number ? `"${number}"` : token)));
  }
}

export const connectToOpenSearch = (node) => new Client({ node, Serializer: ExactSerializer });

/** The hits for all documents that a search finds now. */
export async function allHits(client, index) {
  const hits = [];
  let { body } = await client.search({ index, scroll: '1m', size: 5000, ignore_unavailable: true });
  while (body.hits.hits.length > 0) {
    hits.push(...body.hits.hits);
    if (hits.length === Number(body.hits.total.value)) break;
    ({ body } = await client.scroll({ scroll_id: body._scroll_id, scroll: '1m' }));
  }
  if (body._scroll_id) await client.clearScroll({ scroll_id: body._scroll_id });
  return hits;
}
