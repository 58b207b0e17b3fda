import { fork, spawn } from 'node:child_process';
import { once } from 'node:events';
import { childEnv, DATAX, V8_FLAGS } from './launcher.js';

const RUNNER = new URL('runner-process.js', import.meta.url);
const CRASH = new URL('../fixtures/crash.js', import.meta.url);
const STREAMS = ['stdout', 'stderr'];
const END_MARK = '\0end of command ';
const END = new RegExp(`${END_MARK}(\\d+)\n$`);

const idleRunners = [];

// Both ways to start a command give `{ child, ended }`, and call `onText(stream, text)` with what it prints.

export function startOwnProcess(args, { env, cwd }, onText) {
  const variables = childEnv({ ...env, ...(env?.CRASH_AT && { NODE_OPTIONS: `--import=${CRASH}` }) });
  const child = spawn(DATAX, args, { cwd, env: variables, stdio: ['ignore', 'pipe', 'pipe'] });
  for (const stream of STREAMS) child[stream].setEncoding('utf8').on('data', (text) => onText(stream, text));
  return { child, ended: once(child, 'close').then(([code, signal]) => ({ code, signal })) };
}

/** A runner needs /proc, and is too late for the variables that a process reads as it starts. */
export const suitsRunner = ({ env = {} }) =>
  process.platform === 'linux' && !Object.keys(env).some((name) => /^(NODE_|LD_)/.test(name));

/** In a process that has run other commands, and runs more if this one leaves nothing behind and gets no signal. */
export function startInRunner(args, { env, cwd = process.cwd(), endsProcess }, onText) {
  const runner = idleRunners.pop() ?? startRunner();
  let hasEnded = false;
  let wasSignalled = false;
  const ended = new Promise((resolve) => {
    const end = (code, signal) => {
      hasEnded = true;
      runner.off('close', end);
      for (const stream of STREAMS) runner[stream].removeAllListeners('data');
      resolve({ code, signal });
    };
    runner.on('close', end);
    let marks = 0;
    for (const stream of STREAMS) {
      let unsure = '';
      runner[stream].on('data', (chunk) => {
        const text = unsure + chunk;
        const [, status] = END.exec(text) ?? [];
        const cut = startOfMark(text);
        unsure = text.slice(cut);
        onText(stream, text.slice(0, cut));
        if (status === undefined || ++marks < STREAMS.length) return;
        end(Number(status), null);
        if (wasSignalled) runner.kill('SIGKILL');
        else idleRunners.push(runner);
      });
    }
  });
  runner.send({ args, env: childEnv(env), cwd, endsProcess, endMark: END_MARK }, () => {});
  const kill = (signal) => !hasEnded && (wasSignalled = runner.kill(signal));
  return { child: { pid: runner.pid, kill }, ended };
}

function startRunner() {
  const stdio = ['ignore', 'pipe', 'pipe', 'ipc'];
  const runner = fork(RUNNER, { env: childEnv(), execArgv: V8_FLAGS, stdio });
  for (const stream of STREAMS) runner[stream].setEncoding('utf8');
  return runner;
}

/** Where the mark begins at the end of `text`, whole or in part. Without one, the length of `text`. */
function startOfMark(text) {
  const at = text.lastIndexOf('\0');
  return at >= 0 && END_MARK.startsWith(text.slice(at, at + END_MARK.length)) ? at : text.length;
}
