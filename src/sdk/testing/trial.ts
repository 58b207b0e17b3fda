import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { serialize } from 'node:v8';
import { homePath } from '../../home.js';
import type { Schema } from '../../record/column.js';
import type { Row } from '../../record/row-packer.js';
import type { Report } from '../../report/report.js';
import { FolderLedger } from '../../storage/folder-ledger.js';
import { localStorage } from '../../storage/local.js';
import { assertThat } from './check.js';
import { locate, type Subject } from './rig.js';

const JOB_MS = 25_000;
export const ROWS_KEY = 'rows:';

/** `die` kills the process. `pause` creates the file `paused`, and waits until the kit has removed it. */
type Fault = 'die' | 'pause';

/** The rows that the job moves. */
export interface Scene {
  columns: Schema;
  rows: readonly Row[];
}

export function ledgerIn(folder: string): FolderLedger {
  return new FolderLedger(localStorage, join(folder, 'ledger'));
}

/** One job with the plugin under test, run by real processes. The kit's plugins are its other side. */
export class Trial {
  private readonly folder = mkdtempSync(join(tmpdir(), 'datax-kit-'));
  private readonly stopper = new AbortController();
  private readonly args = [homePath('bin/datax'), join(this.folder, 'job.json'), '-q'];

  static async with(
    subject: Subject,
    scene: Scene,
    setting: object,
    work: (trial: Trial) => Promise<void>,
  ): Promise<void> {
    const trial = new Trial();
    try {
      trial.writeJob(subject, scene, setting);
      await work(trial);
    } finally {
      trial.stopper.abort();
      rmSync(trial.folder, { recursive: true, force: true, maxRetries: 3 });
    }
  }

  async finish(machine?: string): Promise<Report> {
    const report = join(this.folder, 'report.json');
    const { status, stderr } = await this.run(undefined, machine, '--report', report);
    assertThat(status === 0, `The job failed: ${stderr.trim()}`);
    return JSON.parse(readFileSync(report, 'utf8')) as Report;
  }

  async kill(): Promise<void> {
    const { status, stderr } = await this.run('die');
    assertThat(status === 'SIGKILL', `The job ended before it could be killed. ${stderr.trim()}`);
  }

  /** Starts the job, does `meanwhile` once it has paused, and lets it go on. Returns how it ended. */
  async pause(meanwhile: () => Promise<unknown>): Promise<Ending> {
    const paused = join(this.folder, 'paused');
    const running = this.run('pause');
    while (!existsSync(paused)) {
      const early = await Promise.race([running, sleep(20)]);
      assertThat(!early, `The job ended before its last row. ${early?.stderr.trim()}`);
    }
    await meanwhile();
    rmSync(paused);
    return running;
  }

  /** The rows that the kit's writer has committed. */
  async committed(): Promise<Row[]> {
    const entries = await ledgerIn(this.folder).list(ROWS_KEY);
    return entries.flatMap(({ value }) => (value as string[]).map((text) => JSON.parse(text) as Row));
  }

  /** Each `machine` has its own state folder. */
  private run(fault?: Fault, machine = 'first', ...flags: string[]): Promise<Ending> {
    const env = {
      ...process.env,
      DATAX_STATE_DIR: join(this.folder, machine),
      DATAX_KIT_FOLDER: this.folder,
      DATAX_KIT_FAULT: fault,
    };
    const options = { env, signal: this.stopper.signal, timeout: JOB_MS, killSignal: 'SIGKILL' } as const;
    return new Promise((resolve) =>
      execFile(process.execPath, [...this.args, ...flags], options, (error, _, stderr) =>
        resolve(
          error?.killed
            ? { status: 'timeout', stderr: 'It did not end in time' }
            : { status: error?.signal ?? error?.code ?? 0, stderr },
        ),
      ),
    );
  }

  private writeJob({ kind, plugin, options }: Subject, scene: Scene, setting: object): void {
    const { name, folders } = locate(plugin);
    this.args.push(...folders.flatMap((folder) => ['--plugin-dir', folder]));
    const other = kind === 'writer' ? 'reader' : 'writer';
    const content = { [kind]: { name, parameter: options }, [other]: this.kitPlugin(other) };
    writeFileSync(join(this.folder, 'job.json'), JSON.stringify({ job: { setting, content: [content] } }));
    writeFileSync(join(this.folder, 'scene'), serialize(scene));
  }

  private kitPlugin(type: 'reader' | 'writer'): { name: string } {
    const name = `kit${type}`;
    const folder = join(this.folder, 'plugins', name);
    const module = JSON.stringify(pathToFileURL(homePath('dist/kit-plugins.js')));
    mkdirSync(folder, { recursive: true });
    const manifest = { name, type, apiVersion: 1, main: 'index.mjs' };
    writeFileSync(join(folder, 'plugin.json'), JSON.stringify(manifest));
    writeFileSync(join(folder, 'index.mjs'), `export { ${type} as default } from ${module};`);
    return { name };
  }
}

interface Ending {
  /** The exit status, or the name of a signal. */
  status: number | string;
  stderr: string;
}
