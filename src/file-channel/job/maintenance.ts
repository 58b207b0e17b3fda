import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ChannelFolders } from '../channel-plan.js';
import { formatCount } from '../../report/units.js';
import type { Steps } from '../../engine/steps/steps.js';
import { localDisk } from '../log/disk.js';
import { Inspector, type Damage, type NotedFrame } from '../log/inspect.js';
import type { Note } from '../task/note.js';
import { placeOf, repairedMarkerOf, setAsideFolderOf } from '../task/paths.js';
import { FileChannel } from './file-channel.js';

interface Findings {
  lines: string[];
  isDamaged: boolean;
}

/** Checks every frame that is still to be delivered, and if asked sets the damaged ones aside. */
export async function examineChannel(steps: Steps, repairs: boolean): Promise<Findings> {
  const channel = await FileChannel.open(steps);
  const lines: string[] = [];
  const total = { frames: 0, rows: 0, damaged: 0 };
  try {
    for (const id of channel.store.logs()) {
      const inspector = new Inspector(placeOf(channel.plan, id));
      try {
        const { frames, rows, damage } = inspector.verify();
        total.frames += frames;
        total.rows += rows;
        total.damaged += damage.length;
        for (const one of damage) {
          const line = `Damaged: ${one.place}, ${formatCount(one.flaw.end - one.flaw.at)} bytes. It held ${describeLoss(one)}.`;
          lines.push(
            line,
            ...(repairs ? [`  Set aside as ${await setAside(channel.plan, id, inspector, one, line)}`] : []),
          );
        }
        if (repairs && damage.length > 0) await inspector.patch(damage.map(({ flaw }) => flaw));
      } finally {
        inspector.close();
      }
    }
  } finally {
    channel.close();
  }
  lines.push(
    `${formatCount(total.frames)} sound frame(s) with ${formatCount(total.rows)} row(s), and ${total.damaged} damaged place(s).`,
  );
  const isOwnerless = total.frames > 0 && !channel.store.manifest;
  if (isOwnerless)
    lines.push('Every copy of the manifest is damaged. "datax channel export JOB" saves the rows.');
  if (repairs && total.damaged > 0)
    lines.push(
      'The next run reads those rows again from their source. If that no longer has them, it goes on without them, and warns.',
    );
  return { lines, isDamaged: isOwnerless || (total.damaged > 0 && !repairs) };
}

async function setAside(
  folders: ChannelFolders,
  log: number,
  inspector: Inspector,
  { flaw }: Damage,
  reason: string,
): Promise<string> {
  const folder = setAsideFolderOf(folders);
  const path = join(folder, `log-${log}.${flaw.at}.${Date.now()}.frames`);
  const options = { mode: 0o600, flush: true };
  localDisk.makeFolder(folder);
  writeFileSync(`${path}.reason.txt`, `${reason}\n`, options);
  writeFileSync(path, '', options);
  for (const bytes of inspector.bytesOf(flaw)) appendFileSync(path, bytes, options);
  writeFileSync(repairedMarkerOf(folders), '', options);
  await localDisk.syncFolder(folder);
  return path;
}

function describeLoss({ own, before, after }: Damage): string {
  if (own) {
    const rows = own.frame.end.rows - own.frame.start.rows;
    return `${formatCount(rows)} row(s), from ${edgeOf(own, 'first')} to ${edgeOf(own, 'last')}`;
  }
  const from = before ? `after ${edgeOf(before, 'last')}` : 'after those that are delivered';
  return `any rows ${from} and before ${after ? edgeOf(after, 'first') : 'the end of the backlog'}`;
}

/** A frame's first or last row, by its line or else by the reader's position beside it. */
function edgeOf({ frame, note: text }: NotedFrame, edge: 'first' | 'last'): string {
  const { label, from, position, batch } = JSON.parse(text) as Note;
  const [row, line, file] = batch?.origins?.at(edge === 'first' ? 0 : -1) ?? [];
  const rows = frame.end.rows - frame.start.rows;
  if (file) return `line ${Number(line) + (edge === 'first' ? 0 : rows - 1 - Number(row))} of ${file}`;
  if (edge === 'first' && from) return `the row after ${JSON.stringify(from)} of ${label}`;
  if (edge === 'last' && position) return `the row ${JSON.stringify(position)} of ${label}`;
  return `row ${edge === 'first' ? frame.start.rows + 1 : frame.end.rows} of ${label}`;
}
