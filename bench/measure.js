import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { childEnv } from '../test/support/launcher.js';

/**
 * Runs a pipeline of commands, each an array of words. Gives the seconds of `wall` time and of `cpu` time
 * (user and system, all commands and threads), which Node cannot tell for a child but bash's `times` can.
 */
export async function measure(commands, env) {
  const pipeline = commands.map((words) => words.map(shellQuote).join(' ')).join(' | ');
  const script = `set -o pipefail; ${pipeline} || exit; times >&3`;
  const started = performance.now();
  const child = spawn('bash', ['--norc', '-c', script], {
    env: childEnv(env),
    stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
  });
  const [[code], stdout, stderr, times] = await Promise.all([
    once(child, 'close'),
    ...child.stdio.slice(1).map((stream) => text(stream)),
  ]);
  const wall = (performance.now() - started) / 1000;
  if (code !== 0) throw new Error(`${commands[0][0]} failed with exit code ${code}:\n${stdout}${stderr}`);
  return { wall, cpu: childrenCpu(times) };
}

/** Runs several pipelines at the same time. */
export async function measureAll(pipelines, env) {
  const results = await Promise.all(pipelines.map((commands) => measure(commands, env)));
  return {
    wall: Math.max(...results.map(({ wall }) => wall)),
    cpu: results.reduce((sum, { cpu }) => sum + cpu, 0),
  };
}

/** The total of steps that ran one after the other. */
export function inTurn(first, second) {
  return { wall: first.wall + second.wall, cpu: first.cpu + second.cpu };
}

function shellQuote(word) {
  return `'${word.replaceAll("'", `'\\''`)}'`;
}

// The second line of `times` is the children's user and system time: "0m1.250s 0m0.310s".
function childrenCpu(times) {
  const durations = [
    ...times
      .split('\n')[1]
      .replaceAll(',', '.')
      .matchAll(/(\d+)m([\d.]+)s/g),
  ];
  return durations.reduce((sum, [, minutes, seconds]) => sum + minutes * 60 + Number(seconds), 0);
}
