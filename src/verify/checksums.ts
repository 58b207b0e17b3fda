/** Rows of the source are added, and those of the target taken away. */
export type Sign = 1 | -1;

/** Sums of row hashes, in groups. A group is 0 if both sides have the same rows in it, in any order. */
export class Sums {
  private readonly values: Int32Array;

  constructor(groups: number) {
    this.values = new Int32Array(groups * 3);
  }

  add(group: number, hashes: Int32Array, row: number, sign: Sign): void {
    const { values } = this;
    values[group * 3] += sign;
    values[group * 3 + 1] += sign * hashes[row * 2];
    values[group * 3 + 2] += sign * hashes[row * 2 + 1];
  }

  differing(): number[] {
    const groups = new Set<number>();
    this.values.forEach((value, index) => value !== 0 && groups.add(Math.floor(index / 3)));
    return [...groups];
  }
}
