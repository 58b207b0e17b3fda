import { parseTableName, tokensOf, unquoteName } from '../../common/mysql/sql-text.js';

/** Replaces `@table`: quoted where it stands alone, and as plain text inside a longer name or a string. */
export function withTable(sql: string, table: string): string {
  const alone = new Set(
    tokensOf(sql)
      .filter(({ text }) => text === '@table')
      .map(({ index }) => index),
  );
  return sql.replace(/@table/g, (_, index: number) => (alone.has(index) ? parseTableName(table).sql : table));
}

/** The tables and views that a statement creates, alters or renames something to, in lower case. */
export function reshapedTables(sql: string): string[] {
  const words = tokensOf(sql).map(({ text }) => text.toLowerCase());
  const names: string[] = [];
  let verb = '';
  let named = false;
  words.forEach((word, index) => {
    if (index === 0 || words[index - 1] === ';') [verb, named] = [word, false];
    const introduces = /^(create|alter)$/.test(verb) && !named && /^(table|view)$/.test(word);
    if (!introduces && !(/^(rename|alter)$/.test(verb) && word === 'to')) return;
    named = true;
    let at = index + 1;
    while (/^(if|not|exists)$/.test(words[at] ?? '')) at++;
    names.push(unquoteName((words[at + 1] === '.' ? words[at + 2] : words[at]) ?? ''));
  });
  return names;
}
