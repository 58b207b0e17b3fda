import { lookUp, Scalar, type Tree } from '../config/tree.js';
import type { Side } from '../loader/catalog.js';

/** Whether a job's reader takes stdin, or its writer stdout. The job need not be valid. */
export function usesStandardStream(job: Tree, side: Side): boolean {
  return [lookUp(job, 'job', 'content')].flat().some((content) => {
    const name = lookUp(content, side, 'name');
    const defaults = name instanceof Scalar ? lookUp(job, 'plugin', side, name.text) : undefined;
    const path = lookUp(content, side, 'parameter', 'path') ?? lookUp(defaults, 'parameter', 'path');
    return [path].flat().some((one) => one instanceof Scalar && one.text === '-');
  });
}
