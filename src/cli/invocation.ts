import type { JobRequest } from '../config/load.js';
import type { WorkerOptions } from '../temporal/worker/messages.js';
import type { JsonObject } from '../json.js';
import type { Level } from '../log/logger.js';
import type { LogFormat } from '../log/output.js';
import type { PluginSearch } from '../loader/catalog.js';
import type { Duration } from './duration.js';

export type Inspection = 'status' | 'verify' | 'repair' | 'export';

export interface LogOptions {
  level: Level | 'silent';
  quiet: boolean;
  logFormat: LogFormat;
  logFile?: string;
  request?: JobRequest;
}

export interface RunOptions extends LogOptions {
  request: JobRequest;
  /** Set for `-mode distribute`, to the keys of `core.temporal` that flags give. */
  temporal?: JsonObject;
  report?: string;
  metricsFile?: string;
  timeout?: Duration;
  summary: 'english' | 'datax';
  /** The summary was asked for by name, so it is printed at any log level. */
  summaryRequested: boolean;
}

export type Invocation =
  | { command: 'run'; options: RunOptions }
  | { command: 'detach'; options: RunOptions; temporal: JsonObject }
  | { command: 'worker'; options: WorkerOptions & LogOptions; temporal: JsonObject }
  | { command: 'inspect'; inspection: Inspection; request: JobRequest; temporal: JsonObject }
  | { command: 'check'; requests: JobRequest[]; isOffline: boolean }
  | { command: 'preview'; request: JobRequest; rows: number }
  | { command: 'template'; reader: string; writer: string; pluginFolders: string[] }
  | { command: 'new'; kind: string; name: string; parent: string }
  | { command: 'plugins'; name?: string; search: PluginSearch; asTypes: boolean }
  | { command: 'none' };
