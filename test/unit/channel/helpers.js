import { dataBytesOf } from '../../../src/file-channel/log/frame.js';
import { Log } from '../../../src/file-channel/log/log.js';

export const placeOn = (disk) => ({
  disk: disk.attach(),
  folders: ['/one/log', '/two/log'],
  checkpoint: '/checkpoint/log',
});

export const openLog = (disk, settings) =>
  Log.open(placeOn(disk), { segmentBytes: 1000, checkpointMs: Infinity, onChange() {}, ...settings });

const dataFor = (id) => Buffer.alloc((id * 37) % 300, id);

/** Puts a frame of one row, whose content follows from its id. */
export const put = (log, id, commits = true) =>
  log.put({ rows: 1, note: String(id), data: [dataFor(id)], commits, source: 1, ends: false });

/** The next frame with its `id`, after checking its content. */
export function take(log, at) {
  const frame = log.frameAt(at);
  if (!frame || frame.kind === 'gap') return frame && { ...frame, id: 'gap' };
  const [id, data] = [Number(log.noteOf(frame)), Buffer.alloc(dataBytesOf(frame))];
  log.readData(frame, data);
  if (!data.equals(dataFor(id))) throw new Error(`frame ${id} has other data`);
  return { ...frame, id };
}

export async function backlogOf(log) {
  await log.sync();
  const frames = [];
  for (let frame; (frame = take(log, frames.at(-1)?.end.at ?? log.head.at));) frames.push(frame);
  return frames;
}

export const idsIn = async (log) => (await backlogOf(log)).map(({ id }) => id);
