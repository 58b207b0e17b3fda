import { writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Json } from '../../json.js';
import type { TaskContext } from '../../sdk/plugin/task-context.js';
import type { Batch } from '../../record/batch.js';
import { DirtyFile } from '../../engine/task/dirty-file.js';
import { localDisk } from '../log/disk.js';
import type { Frame, Point } from '../log/frame.js';
import type { Extent } from './extent.js';
import { isSamePosition, replayDirty, type Note } from './note.js';
import { setAsideFolderOf } from './paths.js';

const LONGEST_STEM = 48;

/** Sets aside a file that is retired already: its rows after the position `from` go into a dirty file. Says where that is. */
export async function saveRows(
  extent: Extent,
  end: Point,
  name: string,
  from: Json | undefined,
  reason: string,
): Promise<string> {
  const { log } = extent;
  const frames: Frame[] = [];
  let frame = log.frames.frameAt(Math.max(extent.start.at, log.frames.head.at));
  for (; frame && frame.end.at <= end.at; frame = log.frames.frameAt(frame.end.at))
    if (frame.kind === 'data') frames.push(frame);
  const first = frames.findIndex((one) => isSamePosition(log.noteOf(one).from, from ?? null));

  const folder = setAsideFolderOf(log.group.plan);
  const run = new Date().toISOString();
  const stem = [...basename(name)].slice(0, LONGEST_STEM).join('');
  const path = join(folder, `${stem}.${run.replace(/[-:.]/g, '')}.${extent.number.toString(16)}.jsonl`);
  localDisk.makeFolder(folder);
  const file = new DirtyFile({ path, run });
  const save: TaskContext['dirty'] = (batch, row, rejection) =>
    file.add(file.lineFor('writer', name, batch, row, rejection));
  file.probe();
  for (const one of frames.slice(Math.max(0, first))) {
    const note = log.noteOf(one);
    eachRow(note, log.batchOf(one, note), 'its file was set aside', save);
  }
  file.close();
  writeFileSync(`${path}.reason.txt`, `${reason}.\n`, { mode: 0o600 });
  for (const made of [folder, log.group.plan.dataDirs[0]]) await localDisk.syncFolder(made);
  return `it was retired already, so its rows are in ${path}, which txtfilereader loads with "fileFormat": "dirty"`;
}

/** Reports a frame's dirty rows, and then all its others with this reason. It takes over the batch. */
export function eachRow(note: Note, batch: Batch, reason: string, report: TaskContext['dirty']): void {
  replayDirty(note, report);
  for (let row = 0; row < batch.rowCount; row++) report(batch, row, { reason });
  batch.memory.release();
}
