import { DataxError, defineTransformer } from 'datax-ts/plugin';

const DECLARATION =
  /\b(?:def|String|[Ll]ong|int|Integer|[Dd]ouble|[Bb]oolean|Date|\w*Column)\s+(?=\w+\s*=(?!=))/g;

export default defineTransformer<{ code?: string }>(({ options }) => {
  const port = {
    name: 'dx_js',
    parameter: { code: (options.code ?? 'return record;').replace(DECLARATION, 'let ') },
  };
  throw new DataxError(
    'CONFIG',
    'Groovy cannot run here. dx_js takes the same record.getColumn(i), record.setColumn(i, new StringColumn(s)) and ' +
      `"return record" in JavaScript. Start from this, and replace any Java method (docs/transformers.md):\n${JSON.stringify(port)}`,
  );
});
