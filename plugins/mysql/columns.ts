/** Whether the `Extra` of SHOW COLUMNS says that the server computes the column. DEFAULT_GENERATED is only a default. */
export function isGenerated(extra: string): boolean {
  return /(virtual|stored|persistent) generated/i.test(extra);
}
