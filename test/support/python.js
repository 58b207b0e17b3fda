import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';

// Runs the script for each line of arguments, and answers with its error or null. Its imports stay loaded.
const LOOP = `
import json, runpy, sys, traceback
script, answers, sys.stdout = sys.argv[1], sys.stdout, sys.stderr
for line in sys.stdin:
    sys.argv, problem = [script, *json.loads(line)], None
    try:
        runpy.run_path(script, run_name="__main__")
    except SystemExit as end:
        problem = end.code or None
    except Exception:
        problem = traceback.format_exc()
    print(json.dumps(problem), file=answers, flush=True)`;

/** Gives a function that runs a script with some arguments, always in one process. A start costs more than most runs. */
export function pythonScript(script, PYTHONPATH) {
  const waiting = [];
  let child;

  function start() {
    const env = { ...process.env, PYTHONPATH };
    child = spawn('python3', ['-c', LOOP, script], { env, stdio: ['pipe', 'pipe', 'ignore'] });
    createInterface(child.stdout).on('line', (line) => {
      waiting.shift()(JSON.parse(line));
      if (waiting.length === 0) for (const handle of [child, child.stdout]) handle.unref();
    });
    child.stdin.on('error', () => {}).unref();
    child.on('close', (code, signal) => {
      child = undefined;
      for (const settle of waiting.splice(0)) settle(`it ended with ${signal ?? code}`);
    });
  }

  return async (...args) => {
    if (!child) start();
    for (const handle of [child, child.stdout]) handle.ref();
    child.stdin.write(`${JSON.stringify(args)}\n`);
    const problem = await new Promise((resolve) => waiting.push(resolve));
    if (problem !== null) throw new Error(`${script}: ${problem}`);
  };
}
