import { DataxError } from '../../errors.js';
import type { Json } from '../../json.js';
import type { ClaimedFile, ClaimToken } from '../../sdk/plugin/source.js';
import type { TaskContext } from '../../sdk/plugin/task-context.js';
import type { Batch } from '../../record/batch.js';
import type { Point } from '../log/frame.js';
import type { Extent } from './extent.js';
import { Playback, type FrameRange } from './playback.js';
import { saveRows } from './saved-rows.js';

/** A file whose rows come from a partition's log. The file itself is read only where the log does not serve. */
export class BufferedFile implements ClaimedFile {
  readonly name: string;
  readonly isLeftover: boolean;
  readonly unsafeReason?: string;
  readonly token: ClaimToken;
  private playback?: Playback;
  /** The target's position, as far as it is known here. */
  private position?: Json;
  private knownContentId?: string;
  private outcome?: 'retired' | 'set aside' | 'left';

  constructor(
    private readonly file: ClaimedFile,
    private readonly extent: Extent,
    /** No earlier file's frames are unsettled. */
    private readonly isFirst: boolean,
    private readonly signal: AbortSignal,
    private readonly onRelease: (ending: { end?: Point; isFinal: boolean }) => Promise<void>,
  ) {
    this.name = file.name;
    this.isLeftover = file.isLeftover;
    this.unsafeReason = file.unsafeReason;
    this.token = extent.token;
  }

  isPresent(): Promise<boolean> {
    return this.file.isPresent();
  }

  /** A file that is gone is ours if the log has it to its end. */
  async isHeld(): Promise<boolean> {
    const { file, extent } = this;
    if (await file.isPresent()) {
      if (await file.isHeld()) return true;
    } else if (extent.scan() && (extent.lastFrame ?? extent.hasGap)) return true;
    else if (!this.playback)
      extent.log.group.log.warn(`${this.name} is gone, and was buffered only in part. That part is dropped.`);
    this.outcome = 'left';
    return false;
  }

  async contentId(): Promise<string> {
    const { extent, file } = this;
    const inLog = (): string | undefined =>
      extent.scan() && extent.lastFrame && extent.log.noteOf(extent.lastFrame).end?.contentId;
    // The filler may retire the file while it is read here.
    const inFile = (): Promise<string> =>
      file.contentId().catch(async (error: unknown) => {
        if (await file.isPresent()) throw error;
        return inLog() ?? `unknown-${this.token.id}`;
      });
    return (this.knownContentId ??= inLog() ?? (await inFile()));
  }

  begin(): Promise<boolean> {
    return Promise.resolve(true);
  }

  async *read(task: TaskContext): AsyncIterable<Batch> {
    const { extent, file } = this;
    const { start, number, isComing } = extent;
    this.position = task.checkpoint?.from;
    const range: FrameRange = {
      start: start.at,
      number,
      isComing,
      awaitsStart: true,
      label: this.name,
      atGap: async () => ((await this.keepFile()) ? 'lost' : undefined),
    };
    const playback = (this.playback = new Playback(extent.log, range, task));
    yield* playback.batches();
    this.knownContentId = playback.contentId;
    if (playback.ending === 'done') return;
    if (await this.keepFile()) {
      const checkpoint = { maxRows: Infinity, ...task.checkpoint, from: playback.position ?? undefined };
      yield* file.read({ ...task, checkpoint });
      this.knownContentId = await file.contentId();
    } else if (playback.ending === 'lost' || !extent.hasGap)
      throw new DataxError(
        'STATE',
        'its rows in the file channel do not go on from what the target has under this name, and the file is gone',
      );
  }

  async committed(position: Json, rows: number): Promise<void> {
    this.position = position;
    await this.file.committed(position, rows);
    if (this.isFirst) await this.playback?.settle(position);
  }

  async retire(): Promise<boolean> {
    const { file } = this;
    const isPresent = await this.keepFile();
    // A copy that has changed is taken again as it is now.
    this.outcome = 'left';
    if (isPresent && !(await file.retire(this.knownContentId))) return false;
    this.outcome = 'retired';
    return true;
  }

  async setAside(reason: string): Promise<string> {
    const { extent, file } = this;
    this.outcome = undefined;
    const place = (await this.keepFile())
      ? await file.setAside(reason)
      : await saveRows(extent, await extent.close(this.signal), this.name, this.position, reason);
    this.outcome = 'set aside';
    return place;
  }

  postpone(): boolean {
    return this.file.postpone();
  }

  async release(): Promise<void> {
    const { extent, outcome, signal } = this;
    const end = outcome && (extent.scan() ?? (await extent.close(signal).catch(() => undefined)));
    await this.file.release(!end);
    await this.onRelease({ end, isFinal: outcome === 'set aside' });
  }

  /** Whether the file is there. If so, it stays until we move it. */
  private async keepFile(): Promise<boolean> {
    await this.extent.filler.letGo(this.extent.number);
    return (await this.file.isPresent()) && this.file.isHeld();
  }
}
