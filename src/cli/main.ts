import { toFailure } from '../errors.js';
import { printableLines } from '../log/printable.js';
import { parseArguments } from './arguments.js';
import { exitStatusOf } from './exit-status.js';
import type { Invocation } from './invocation.js';
import { runCommand } from './run.js';
import { jobTemplate } from './template.js';

/** Returns the exit status, unless that is 0. A command's code is loaded only when it runs. */
async function execute(call: Invocation): Promise<number | void> {
  const print = (text: string): void => void process.stdout.write(text);
  switch (call.command) {
    case 'run':
      return runCommand(call.options);
    case 'inspect':
      return (await import('./inspect.js')).inspectCommand(call.inspection, call.request, call.temporal);
    case 'worker':
      return (await import('./distribute.js')).workerCommand(call.options, call.temporal);
    case 'detach':
      return (await import('./distribute.js')).detachCommand(call.options, call.temporal);
    case 'check':
      return (await import('./check.js')).checkCommand(call.requests, call.isOffline);
    case 'preview':
      return (await import('./preview.js')).previewCommand(call.request, call.rows);
    case 'template':
      return print(jobTemplate(call.reader, call.writer, call.pluginFolders));
    case 'new':
      return print((await import('./scaffold.js')).scaffold(call.kind, call.name, call.parent));
    case 'plugins': {
      const { name, search, asTypes } = call;
      const { describePlugin, listPlugins } = await import('./plugins.js');
      return print(name === undefined ? listPlugins(search) : describePlugin(name, search, asTypes));
    }
  }
}

async function main(): Promise<number> {
  try {
    return (await execute(parseArguments(process.argv.slice(2), process.env))) ?? 0;
  } catch (error) {
    const { code, message } = toFailure(error);
    process.stderr.write(`datax: [${code}] ${printableLines(message)}\n`);
    return exitStatusOf(code);
  }
}

const streams = [process.stdout, process.stderr];
// A closed pipe (`| head`) loses log lines only. Whoever writes data there learns of it from the write.
for (const stream of streams) stream.on('error', () => {});

const status = await main();
// Exits by force, since a plugin may have left a socket open. Only a signal or a timeout cuts the flush short.
if (status >= 124) setTimeout(() => process.exit(status), 1000);
await Promise.all(streams.map((stream) => new Promise((flushed) => stream.write('', flushed))));
process.exit(status);
