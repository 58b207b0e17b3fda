// What the name of a file says.

/** The id in `<fileName>__<id><suffix>`: a UUID as in DataX, or under checkpoints a run, a task and a time. */
const OUTPUT_ID = /__(?:[\da-f]{8}(?:[_-][\da-f]{4}){3}[_-]|(?:[\da-f]{8}_\d{6}_)?[\da-f]{12}_)[\da-f]{12}/;
const LEADING_ID = new RegExp(`^${OUTPUT_ID.source}`);

/** What follows the id, if a job with this `fileName` could have written the file. */
export function suffixOf(name: string, fileName: string): string | undefined {
  const id = name.startsWith(fileName) && LEADING_ID.exec(name.slice(fileName.length));
  return id ? name.slice(fileName.length + id[0].length) : undefined;
}
