import { expect, test } from 'vitest';
import { parseArguments } from '../../../src/cli/arguments.js';

const options = (argv, env = {}) => parseArguments(argv, env).options;

test.each([
  ['j.json', { request: { location: 'j.json', jobId: -1 }, level: 'info', summary: 'english' }],
  ['-mode standalone -jobid -1 -job j.json', { request: { location: 'j.json', jobId: -1 } }],
  ['-job=j.json -jobid=7 -m LOCAL', { request: { location: 'j.json', jobId: 7 } }],
  ['--jobid 7 --loglevel=WARN j.json', { request: { jobId: 7 }, level: 'warn' }],
  ['j.json --loglevel all --summary datax', { level: 'debug', summary: 'datax' }],
  ['j.json --loglevel off -q', { level: 'silent', quiet: true }],
])('%s', (line, expected) => expect(options(line.split(' '))).toMatchObject(expected));

test('every -p counts, and wins over --jvm', () => {
  const argv = ['-p-Da=1', '--params=-Db=2', '--jvm', '-Xmx1g -Da=0 -Dc=3', 'j.json'];
  expect(Object.fromEntries(options(argv).request.variables)).toEqual({ a: '1', b: '2', c: '3' });
});

test('--plugin-dir comes before DATAX_PLUGIN_PATH', () => {
  const { request } = options(['--plugin-dir', 'a', 'j.json'], { DATAX_PLUGIN_PATH: 'b::c' });
  expect(request.pluginFolders).toEqual(['a', 'b', 'c']);
});

test.each([
  ['-q', 'no job given'],
  ['a.json -job b.json', 'give exactly one job, not 2'],
  ['-job', 'argument missing'],
  ['a.json -jobid x', 'Use a whole number'],
  ['a.json -jobid -2', 'Use a whole number'],
  ['a.json -mode cluster', '-mode cluster is not supported'],
  ['a.json --loglevel loud', 'Use debug, info, warn, error or off'],
  ['a.json --log-format xml', 'text, json'],
  ['a.json --quite', 'Did you mean --quiet?'],
  ['a.json -Dpassword=Plum-4471', "unknown option '-Dpassword=…'"],
  ['-r streamreader', 'needs both -r and -w'],
])('%s is a usage error', (line, problem) => {
  expect(() => options(line.split(' '))).toThrow(
    expect.objectContaining({ code: 'USAGE', message: expect.stringContaining(problem) }),
  );
});
