import { channelPlanOf } from '../../progress/channel-plan.js';
import type { JobCheckpoints } from '../../progress/set-up.js';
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
export async function* exportBacklog(
  { environment: { config } }: Steps,
  { identity, feed }: JobCheckpoints,
): AsyncIterable<string> {
  const own = channelPlanOf(config, identity, feed);
  const [codec, file] = [new BatchCodec(), new DirtyFile({ path: '', run: new Date().toISOString() })];
  for (const store of [new Store(own), ...siblingsOf(own, config, identity, 'target')]) {
    if (store.logs().length === 0) continue;
    const unlock = await lockChannel(store);
    try {
      for (const id of store.logs()) {
        const log = await Log.open(placeOf(store.folders, id));
        await log.sync();
        for (let frame = log.frameAt(log.head.at); frame; frame = log.frameAt(frame.end.at)) {
          if (frame.kind !== 'data') continue;
          const [note, lines, data] = [JSON.parse(log.noteOf(frame)) as Note, [] as string[], frame];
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
