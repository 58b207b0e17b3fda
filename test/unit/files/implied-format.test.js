import { expect, test } from 'vitest';
import { impliedFormatOf } from '../../../src/sdk/files/write/implied-options.js';
import { differences, identify } from '../../../src/progress/identity.js';
import { formats } from './helpers.js';

function identityWith(impliedFormat) {
  const plugin = (kind) => ({ kind, name: kind, identityOptions: { values: {}, variables: [] } });
  const content = { reader: plugin('reader'), writer: plugin('writer'), transformers: [] };
  return identify({ contents: [content], column: { timeZone: 'UTC' } }, content, {
    reader: {},
    writer: { impliedFormat },
  });
}

test.each([
  [{ fileName: 'a.jsonl' }, true],
  [{ suffix: '.parquet' }, true],
  [{ suffix: '.tsv' }, true],
  [{ fileName: 'a.csv.gz' }, true],
  [{ header: true }, true],
  [{ suffix: '.csv' }, false],
  [{ suffix: '.csv.gz' }, false],
  [{ fileName: 'a.csv.gz', singleFile: true }, false],
  [{ suffix: '.jsonl', fileFormat: 'jsonl', header: ['id'] }, false],
])('with %j, a stored run of plain text differs: %s', (options, differs) => {
  const { fingerprint, ...rest } = identityWith(
    impliedFormatOf(formats, { fileName: 'a', suffix: '', ...options }),
  );
  const { fingerprint: stored, ...storedRest } = identityWith(undefined);
  expect(differences(stored, fingerprint).length > 0).toBe(differs);
  expect(rest).toEqual(storedRest);
});
