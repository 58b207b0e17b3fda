import { toFailure } from '../errors.js';
import { exitStatusOf } from './outcome.js';
import { warnOnStderr } from './output.js';
import { parseCommandLine } from './program.js';

async function main(): Promise<number> {
  try {
    const call = parseCommandLine(process.argv.slice(2));
    return (await call?.subcommand.execute(call.flags, call.words)) ?? 0;
  } catch (error) {
    const { code, message } = toFailure(error);
    warnOnStderr(`[${code}] ${message}`);
    return exitStatusOf(code);
  }
}

const streams = [process.stdout, process.stderr];
// A closed pipe (`| head`) loses log lines only. Whoever writes data there learns of it from the write.
for (const stream of streams) stream.on('error', () => {});

const status = await main();
// The process exits by force, since a plugin may have left a socket open. Only a signal or a timeout cuts the flush short.
if (status >= 124) setTimeout(() => process.exit(status), 1000);
await Promise.all(streams.map((stream) => new Promise((flushed) => stream.write('', flushed))));
process.exit(status);
