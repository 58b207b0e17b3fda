import type { Failure } from '../../errors.js';
import type { GroupEvent, GroupPlan } from '../task/plan.js';

export type ToWorker = { type: 'run'; group: GroupPlan } | { type: 'abort' } | { type: 'close' };

export type FromWorker = GroupEvent | { type: 'ended'; groupId: number; failure?: Failure };
