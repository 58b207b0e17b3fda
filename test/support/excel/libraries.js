import { cachedInstall } from '../servers/cache.js';
import { runProgram } from '../servers/programs.js';

const fromPip = (title, ...packages) => ({
  title,
  advice: 'install python3 and pip',
  findOrInstall: () =>
    cachedInstall(packages.join('-').replaceAll('==', '-'), (target) =>
      runProgram('python3', ['-m', 'pip', 'install', '--target', target, ...packages]),
    ),
});

const WRITERS = ['openpyxl==3.1.5', 'XlsxWriter==3.3.8'];
export const OPENPYXL = fromPip('openpyxl', ...WRITERS);
/** For the benchmark. openpyxl writes faster with lxml. */
export const EXCEL_PEERS = fromPip(
  'openpyxl and calamine',
  ...WRITERS,
  'python-calamine==0.12.0',
  'lxml==6.2.1',
);
