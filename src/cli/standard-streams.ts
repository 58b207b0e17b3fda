import { lookUp, Scalar, type Tree } from '../config/tree.js';
import type { Side } from '../loader/catalog.js';
import { descriptorAt } from '../storage/pipes.js';

/** Whether a job's reader takes stdin, or its writer stdout. The job need not be valid. */
export function usesStandardStream(job: Tree, side: Side): boolean {
  return [lookUp(job, 'job', 'content')].flat().some((content) => {
    const plugin = lookUp(content, side, 'name');
    const defaults = plugin instanceof Scalar ? lookUp(job, 'plugin', side, plugin.text) : undefined;
    const textsOf = (key: string): string[] =>
      [lookUp(content, side, 'parameter', key) ?? lookUp(defaults, 'parameter', key)]
        .flat()
        .flatMap((one) => (one instanceof Scalar ? one.text : []));
    const isStandard = (path: string): boolean => descriptorAt(path) === (side === 'reader' ? 0 : 1);
    const name = [...textsOf('fileName'), ...textsOf('suffix')].join('');
    return textsOf('path').some((path) => path === '-' || isStandard(path) || isStandard(`${path}/${name}`));
  });
}
