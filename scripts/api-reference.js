// The pages in docs/api, made from the published declarations and their comments.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import ts from 'typescript';

const ROOT = join(import.meta.dirname, '..');
const PURPOSES = {
  'datax-ts': 'Runs jobs from a program.',
  'datax-ts/plugin': 'What every plugin is written against.',
  'datax-ts/sql': 'The kit for database readers and writers.',
  'datax-ts/files': 'The kit for formats, storages, and readers and writers of files.',
  'datax-ts/http': 'The HTTP client for storages and connectors.',
  'datax-ts/testing': 'The checks that a plugin should pass.',
};

/** Each entry of the package, with the symbols that it exports by name. The package must be built. */
function publishedApi(root = ROOT) {
  const { exports } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  const files = Object.values(exports).map(({ types }) => join(root, types));
  const program = ts.createProgram(files, { module: ts.ModuleKind.NodeNext, noLib: true, types: [] });
  const checker = program.getTypeChecker();
  const resolved = (symbol) =>
    symbol?.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
  const entries = Object.keys(exports).map((path, index) => {
    const symbols = checker.getExportsOfModule(
      checker.getSymbolAtLocation(program.getSourceFile(files[index])),
    );
    symbols.sort((a, b) => a.name.localeCompare(b.name, 'en'));
    return {
      name: join('datax-ts', path),
      page: `${path.slice('./'.length) || 'index'}.md`,
      exported: new Map(symbols.map((symbol) => [symbol.name, resolved(symbol)])),
    };
  });

  /** The package's own declarations that this one names. */
  function usedBy(symbol) {
    const used = new Set();
    const visit = (node) => {
      const found = ts.isIdentifier(node) && resolved(checker.getSymbolAtLocation(node));
      if (found && found !== symbol && found.declarations?.some(isOwnStatement)) used.add(found);
      ts.forEachChild(node, visit);
    };
    symbol.declarations.forEach(visit);
    return [...used];
  }
  return { entries, usedBy, checker };
}

/** Each export of the package at `root` and each public member of one, as in `datax-ts/plugin Reader.read`. */
export function publishedNames(root) {
  const { entries, checker } = publishedApi(root);
  const isPublic = ({ valueDeclaration }) =>
    !valueDeclaration || !(ts.getCombinedModifierFlags(valueDeclaration) & ts.ModifierFlags.Private);
  return entries.flatMap((entry) =>
    [...entry.exported].flatMap(([name, symbol]) => {
      const members = checker.getPropertiesOfType(checker.getDeclaredTypeOfSymbol(symbol)).filter(isPublic);
      return [name, ...members.map((member) => `${name}.${member.name}`)].map(
        (path) => `${entry.name} ${path}`,
      );
    }),
  );
}

/** Each page's text, by its path. */
export function apiPages() {
  const { entries, usedBy } = publishedApi();
  // Where each symbol is described: on the first page that exports it, or else the first that needs it.
  const places = new Map();
  const place = (symbol, entry, name = symbol.name) => {
    if (places.has(symbol)) return;
    const namesakes = [...places.values()].filter(
      (other) => other.entry === entry && other.name.toLowerCase() === name.toLowerCase(),
    );
    const anchor = name.toLowerCase() + (namesakes.length > 0 ? `-${namesakes.length}` : '');
    places.set(symbol, { entry, name, link: `[${name}](${entry.page}#${anchor})` });
  };
  for (const entry of entries) for (const [name, symbol] of entry.exported) place(symbol, entry, name);
  // The loop also visits the entries that it adds.
  for (const [symbol, { entry }] of places) for (const used of usedBy(symbol)) place(used, entry);

  const links = (symbols, separator = ', ') =>
    symbols.map((symbol) => places.get(symbol).link).join(separator);
  function section(symbol) {
    const used = usedBy(symbol);
    return [
      `### ${places.get(symbol).name}`,
      commentOf(symbol),
      `\`\`\`ts\n${symbol.declarations.map(sourceOf).join('\n')}\n\`\`\``,
      used.length > 0 && `See ${links(used)}.`,
    ];
  }

  return entries.map((entry) => {
    const exported = [...entry.exported.values()];
    const here = [...places].filter(([, where]) => where.entry === entry).map(([symbol]) => symbol);
    const supporting = here.filter((symbol) => !exported.includes(symbol));
    const parts = [
      `# ${entry.name}`,
      `${PURPOSES[entry.name]} \`npm run docs\` writes this page from the types. Start with [Writing plugins](../plugins.md).`,
      '## Exports',
      links(exported, ',\n'),
      ...here.filter((symbol) => exported.includes(symbol)).flatMap(section),
      supporting.length > 0 &&
        '## Supporting types\n\nThe exports refer to these, but they cannot be imported by name.',
      ...supporting.flatMap(section),
    ];
    return [`docs/api/${entry.page}`, `${parts.filter(Boolean).join('\n\n')}\n`];
  });
}

const statementOf = (node) => (ts.isVariableDeclaration(node) ? node.parent.parent : node);

function isOwnStatement(declaration) {
  const { parent } = statementOf(declaration);
  return parent && ts.isSourceFile(parent) && parent.fileName.startsWith(join(ROOT, 'dist'));
}

function commentOf({ declarations: [first] }) {
  const comment = ts.getTextOfJSDocComment(statementOf(first).jsDoc?.at(-1).comment);
  return comment?.replace(/\{@link (\w+)\s*\}/g, '`$1`');
}

function sourceOf(declaration) {
  return statementOf(declaration)
    .getText()
    .replace(/^(export )?(declare )?/, '')
    .replace(/^( +\/\*\*(?:(?!\*\/)[^])*\*\/\n)? +(private |#private).*\n/gm, '')
    .replace(/import\(["'][^"']+["']\)\./g, '')
    .replace(/^( {4})+/gm, (indent) => indent.slice(indent.length / 2));
}
