import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';

export async function* pagesOf(path) {
  for await (const line of createInterface(createReadStream(path))) yield JSON.parse(line);
}

export default ({ options: { path, columns } }) => ({ columns, read: () => pagesOf(path) });
