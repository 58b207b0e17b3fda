import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { Body } from '../../plugins/doris/writer/body.js';

test('a load that passes its memory comes back whole, each time that it is sent', () => {
  const [body, part] = [new Body(), randomBytes(11_999_999)];
  for (const count of [3, 1]) {
    for (let added = 0; added < count; added++) body.add(part, 1);
    for (let sent = 0; sent < 2; sent++) {
      const chunks = Array.from(body.chunks(), (chunk) => Buffer.from(chunk));
      expect(Buffer.concat(chunks).equals(Buffer.concat(Array(count).fill(part)))).toBe(true);
    }
    body.clear();
  }
});
