import { DataxError } from '../../../plugin/index.js';
import { isContainer } from '../container-kinds.js';
import type { ReadContext } from './options.js';

/** Refuses the options that would change rows or values, if the job's format cannot honour them. */
export function refuseIgnoredOptions({ options, format: plugin }: ReadContext): void {
  const { fileFormat = 'csv', csvReaderConfig: config = {} } = options;
  const hasHeader = ['csv', 'text', 'line'].includes(fileFormat);
  const hasLines = !isContainer(fileFormat) && fileFormat !== 'blob' && !plugin?.isBinary;
  const splitsValues = ['seq', 'sequence'].includes(fileFormat) && options.sequenceRecord === 'fields';
  const ignored = {
    skipHeader: options.skipHeader && !hasHeader,
    skipLines: options.skipLines > 0 && !hasLines,
    'csvReaderConfig.useTextQualifier': splitsValues && config.useTextQualifier,
    'csvReaderConfig.escapeMode': splitsValues && config.escapeMode === 2,
    'csvReaderConfig.trimWhitespace': splitsValues && config.trimWhitespace,
    'csvReaderConfig.useComments': splitsValues && config.useComments,
  };
  const problems = Object.entries(ignored)
    .filter(([, isIgnored]) => isIgnored)
    .map(([key]) => {
      const instead = key === 'skipHeader' && hasLines ? ', and use skipLines to pass over first lines' : '';
      return `${key} does not apply to the ${fileFormat} format. Remove it${instead}`;
    });
  if (config.comment !== undefined && config.useComments === undefined)
    problems.push(
      'csvReaderConfig.comment has no effect alone. Set csvReaderConfig.useComments to true or false',
    );
  if (problems.length > 0) throw new DataxError('CONFIG', problems.join('. '));
}
