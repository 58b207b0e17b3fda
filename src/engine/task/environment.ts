import type { GroupEvent, TransferPlan } from './plan.js';
import type { Plugins } from './plugins.js';

export interface TaskEnvironment extends Plugins {
  plan: TransferPlan;
  emit: (event: GroupEvent) => void;
}
