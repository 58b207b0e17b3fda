import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { hashOf } from '../../hash.js';
import { seal, unseal } from '../../storage/sealed.js';
import { stateFolder } from '../../storage/state-folder.js';
import type { TemporalSettings } from '../settings.js';
import type { JobToSubmit } from './submission.js';

type Note = { runId: string; discards: string[] };

/** The run that a command was following when it died. If that has succeeded since, starting another would repeat its rows. */
export class UnreportedRun {
  private readonly path: string;

  /** The command's flags that ask for a fresh start. A run that was submitted without them does not count. */
  readonly discards: string[];

  constructor({ address, namespace }: TemporalSettings, { workflowId, request }: JobToSubmit) {
    this.discards = [
      ...(request.unfinished === 'restart' ? ['--restart'] : []),
      ...(request.resetsMark ? ['--reset-mark'] : []),
    ];
    this.path = join(stateFolder(), 'submitted', hashOf([address, namespace, workflowId]));
  }

  get runId(): string | undefined {
    if (!existsSync(this.path)) return undefined;
    const note = unseal<Note>(readFileSync(this.path, 'utf8'), this.path).at(0);
    return this.discards.every((flag) => note?.discards.includes(flag)) ? note?.runId : undefined;
  }

  set(runId: string): void {
    mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
    writeFileSync(this.path, seal({ runId, discards: this.discards } satisfies Note));
  }

  clear(): void {
    rmSync(this.path, { force: true });
  }
}
