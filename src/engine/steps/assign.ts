import { availableParallelism } from 'node:os';
import type { CoreConfig, JobSetting, Rates } from '../../config/job-config.js';
import { DataxError } from '../../errors.js';
import type { GroupPlan, TaskPlan } from '../task/plan.js';
import { limitOf } from '../task/pace.js';

// Below both of these, starting threads takes longer than they save.
const ROWS_WORTH_THREADS = 200_000;
const BYTES_WORTH_THREADS = 32 << 20;
const MAX_CHANNELS = 1024;

/** As in DataX, a job limit divided by the matching channel limit overrides `speed.channel`. */
export function countChannels(speed: JobSetting['speed'], perChannel: Rates): number {
  const needed = (['byte', 'record'] as const)
    .filter((unit) => limitOf(speed[unit]) < Infinity && limitOf(perChannel[unit]) < Infinity)
    .map((unit) => Math.max(1, Math.floor(limitOf(speed[unit]) / limitOf(perChannel[unit]))));
  if (needed.length > 0) return Math.min(MAX_CHANNELS, ...needed);
  const { channel = 1 } = speed;
  if (channel >= 1 || isLimited(speed)) return Math.max(1, channel);
  throw new DataxError('CONFIG', `job.setting.speed.channel must be at least 1, not ${channel}`);
}

function isLimited({ byte, record }: Rates): boolean {
  return Math.min(limitOf(byte), limitOf(record)) < Infinity;
}

/** `bytes` is the size of the input, if its reader has told it. */
export function countGroups(
  { tasks, bytes }: { tasks: TaskPlan[]; bytes: number },
  channels: number,
  speed: Rates,
  core: CoreConfig,
  channelsPerThread = 1,
): number {
  const perGroup = core.container.taskGroup.channel;
  if (perGroup !== 'auto') return Math.ceil(channels / Number(perGroup));
  const rows = tasks.reduce((sum, { split }) => sum + (split.estimatedRows ?? ROWS_WORTH_THREADS), 0);
  // One group shares a job-wide limit exactly, where several could each use only a fixed part of it.
  return (rows < ROWS_WORTH_THREADS && bytes < BYTES_WORTH_THREADS) || isLimited(speed)
    ? 1
    : Math.min(Math.ceil(channels / channelsPerThread), availableParallelism());
}

/** DataX's fair assignment: take one task from each server in turn, and deal that sequence to the groups. */
export function assignTasks(
  tasks: TaskPlan[],
  channels: number,
  groupCount: number,
  speed: Rates,
): GroupPlan[] {
  const byResource = new Map<string | undefined, number>();
  const turns = tasks.map((task) => {
    const turn = byResource.get(task.split.resource) ?? 0;
    byResource.set(task.split.resource, turn + 1);
    return { task, turn };
  });
  const order = new Map([...byResource.keys()].map((resource, index) => [resource, index]));
  const rank = ({ split }: TaskPlan): number => order.get(split.resource) ?? 0;
  const sequence = turns.sort((a, b) => a.turn - b.turn || rank(a.task) - rank(b.task));

  return Array.from({ length: groupCount }, (_, id) => {
    // More groups than channels take turns.
    const own = Math.max(1, Math.floor(channels / groupCount) + (id < channels % groupCount ? 1 : 0));
    const part = (rate = -1): number => (rate * own) / channels;
    return {
      id,
      channels: own,
      share: own / channels,
      rates: { byte: part(speed.byte), record: part(speed.record) },
      tasks: Array.from(
        { length: Math.ceil((sequence.length - id) / groupCount) },
        (_, turn) => sequence[id + turn * groupCount].task,
      ),
    };
  });
}
