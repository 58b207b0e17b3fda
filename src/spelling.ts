/** The candidate that `word` is most likely a slip for, if any is close. */
export function closest(word: string, candidates: Iterable<string>): string | undefined {
  const simplify = (text: string): string => text.toLowerCase().replace(/[\s_-]/g, '');
  const typed = simplify(word);
  let best: string | undefined;
  let bestDistance = typed.length > 4 ? 3 : 2;
  for (const candidate of candidates) {
    const known = simplify(candidate);
    if (Math.abs(known.length - typed.length) >= bestDistance) continue;
    // Each letter that the candidate lacks takes an edit. Counting those spares most keys the full comparison.
    if ([...typed].filter((letter) => !known.includes(letter)).length >= bestDistance) continue;
    const distance = editDistance(typed, known);
    if (distance >= bestDistance) continue;
    best = candidate;
    bestDistance = distance;
  }
  return best;
}

export function didYouMean(word: string, candidates: Iterable<string>): string {
  const likely = closest(word, candidates);
  return likely ? ` Did you mean "${likely}"?` : '';
}

// Every job asks this of its keys, to find a misspelt "password", and a package would cost more to load than to run.
function editDistance(a: string, b: string): number {
  let above = Array.from({ length: b.length + 1 }, (_, index) => index);
  let twoAbove = above;
  for (let i = 0; i < a.length; i++) {
    const row = [i + 1];
    for (let j = 0; j < b.length; j++) {
      const swap = a[i] === b[j - 1] && a[i - 1] === b[j] ? twoAbove[j - 1] + 1 : Infinity;
      row.push(Math.min(row[j] + 1, above[j + 1] + 1, above[j] + Number(a[i] !== b[j]), swap));
    }
    twoAbove = above;
    above = row;
  }
  return above[b.length];
}
