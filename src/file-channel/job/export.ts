import { channelPlanOf } from '../channel-plan.js';
import type { Steps } from '../../engine/steps/steps.js';
import { DirtyFile } from '../../engine/task/dirty-file.js';
import { BatchCodec } from '../log/batch-codec.js';
import { dataBytesOf } from '../log/frame.js';
import { Log } from '../log/log.js';
import type { Note } from '../task/note.js';
import { placeOf } from '../task/paths.js';
import { eachRow } from '../task/saved-rows.js';
import { lockChannel, siblingsOf, Store } from './store.js';

/** The waiting rows as the text of a dirty file, also those for a target that the job had before. */
export async function* exportBacklog(steps: Steps): AsyncIterable<string> {
  const own = channelPlanOf(steps);
  const codec = new BatchCodec();
  const file = new DirtyFile({ path: '', run: new Date().toISOString() });
  for (const store of [new Store(own), ...siblingsOf(own, steps, 'target')]) {
    if (store.logs().length === 0) continue;
    const unlock = await lockChannel(store);
    try {
      for (const id of store.logs()) {
        const log = await Log.open(placeOf(store.folders, id));
        await log.sync();
        for (let frame = log.frameAt(log.head.at); frame; frame = log.frameAt(frame.end.at)) {
          if (frame.kind !== 'data') continue;
          const data = frame;
          const note = JSON.parse(log.noteOf(data)) as Note;
          const lines: string[] = [];
          const batch = codec.decode(
            note.batch,
            frame.end.rows - frame.start.rows,
            dataBytesOf(frame),
            (into) => log.readData(data, into),
          );
          eachRow(note, batch, 'it was exported', (...row) =>
            lines.push(file.lineFor('writer', note.label, ...row)),
          );
          yield lines.join('');
        }
        await log.close();
      }
    } finally {
      unlock();
    }
  }
}
