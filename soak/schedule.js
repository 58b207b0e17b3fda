import { cpus } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { sparesOf } from './servers.js';

const TICK_MS = 300;
const LEAST_IDLE_SHARE = 0.15;
// Rounds that have waited may all wake at once.
const MOST_ROUNDS_PER_PLACE = 5;

/** The milliseconds that all cores have spent. */
export function cpuTimes() {
  const cores = cpus();
  const sum = (pick) => cores.reduce((total, { times }) => total + pick(times), 0);
  return { idle: sum(({ idle }) => idle), busy: sum(({ user, nice, sys, irq }) => user + nice + sys + irq) };
}

/** Plays `parallel` rounds at once. Most faults are waits, so more rounds start while the cores are idle. */
export async function playAll(plans, { parallel, minutes }, play) {
  const deadline = Date.now() + minutes * 60_000;
  const waiting = [...plans];
  const playing = new Map();

  function startNext() {
    const taken = [...playing.keys()].flatMap(sparesOf);
    const index = waiting.findIndex((plan) => !sparesOf(plan).some((name) => taken.includes(name)));
    if (index < 0) return false;
    const [plan] = waiting.splice(index, 1);
    const ended = play(plan).finally(() => playing.delete(plan));
    playing.set(plan, ended);
    return true;
  }

  while (waiting.length > 0 && Date.now() < deadline) {
    if (playing.size < parallel && startNext()) continue;
    const before = cpuTimes();
    await sleep(TICK_MS);
    const [idle, busy] = Object.entries(cpuTimes()).map(([name, ms]) => ms - before[name]);
    const hasRoom = playing.size < parallel * MOST_ROUNDS_PER_PLACE;
    if (hasRoom && idle > LEAST_IDLE_SHARE * (idle + busy)) startNext();
  }
  await Promise.all(playing.values());
}
