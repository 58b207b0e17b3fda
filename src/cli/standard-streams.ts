import { lookUp, Scalar, type Tree } from '../config/tree.js';
import type { Side } from '../loader/catalog.js';
import { descriptorAt } from '../storage/pipes.js';

const STANDARD = { reader: 0, writer: 1 };

/** Whether a job's reader takes stdin, or its writer stdout. The job need not be valid. */
export function usesStandardStream(job: Tree, side: Side): boolean {
  return descriptorsOf(job, side).includes(STANDARD[side]);
}

/** The descriptors that the paths of a job's readers or writers stand for. */
export function descriptorsOf(job: Tree, side: Side): number[] {
  return [lookUp(job, 'job', 'content')].flat().flatMap((content) => {
    const plugin = lookUp(content, side, 'name');
    const defaults = plugin instanceof Scalar ? lookUp(job, 'plugin', side, plugin.text) : undefined;
    const textsOf = (key: string): string[] =>
      [lookUp(content, side, 'parameter', key) ?? lookUp(defaults, 'parameter', key)]
        .flat()
        .flatMap((one) => (one instanceof Scalar ? one.text : []));
    const name = [...textsOf('fileName'), ...textsOf('suffix')].join('');
    return textsOf('path').flatMap((path) =>
      path === '-' ? STANDARD[side] : (descriptorAt(path) ?? descriptorAt(`${path}/${name}`) ?? []),
    );
  });
}
