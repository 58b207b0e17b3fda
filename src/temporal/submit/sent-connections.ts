// A worker never looks a name up itself, since its own connections.json might give it another server.

import { dirname } from 'node:path';
import { configPaths } from '../../config/config-folder.js';
import { serverDigest, writtenConnections, type SentConnections } from '../../config/connections.js';
import { pluginSourceOf, type JobRequest } from '../../config/load.js';
import { parseJob } from '../../config/parse.js';
import { connectionNameIn } from '../../config/resolve-plugin.js';
import { learnSecrets } from '../../config/tree-secrets.js';
import { lookUp, Scalar, toText, type Tree } from '../../config/tree.js';
import { variableExpander } from '../../config/variables.js';
import { DataxError } from '../../errors.js';
import { allPlugins } from '../../loader/catalog.js';
import { Secrets } from '../../log/secrets.js';

/** The entries that a job names, as they are written. */
export function connectionsToSend(jobText: string, request: JobRequest): SentConnections {
  const path = configPaths(request.config).connections;
  const sources = { defined: request.variables, secrets: new Secrets() };
  const expand = variableExpander({ ...sources, keepsExternal: true });
  const job = lookUp(parseJob(jobText, { source: request.location, expand }), 'job');
  const names = pluginSourceOf(request).mayRunCode ? namesIn(job) : [];
  const entries =
    names.length > 0 ? [...writtenConnections(path)].filter(([name]) => names.includes(name)) : [];
  const servers = entries.flatMap(([name, entry]) => {
    try {
      return [[name, serverDigest(entry, { ...sources, folder: dirname(path) })] as const];
    } catch (error) {
      // The address has a variable that only the workers have.
      if (error instanceof DataxError) return [];
      throw error;
    }
  });
  return { path, text: toText(new Map(entries)), servers: Object.fromEntries(servers) };
}

/** Adds the literal secrets of the entries, also of one that a worker will find fault with. */
export function learnSentSecrets(entries: Tree, request: JobRequest, secrets: Secrets): void {
  if (!(entries instanceof Map) || entries.size === 0) return;
  learnSecrets(entries, secrets);
  const schemas = [...allPlugins(pluginSourceOf(request))].map(
    ({ manifest }) => manifest?.options.properties,
  );
  const visit = (tree: Tree): void => {
    for (const [key, value] of tree instanceof Map ? tree : []) {
      if (schemas.some((properties) => properties?.[key]?.secret)) learnSecrets(value, secrets, true);
      else visit(value);
      // A URL is a whole value, as one of JDBC is, so its password may hold a slash.
      if (value instanceof Scalar) secrets.addFromUrl(`jdbc:${value.text}`);
    }
  };
  for (const entry of entries.values()) visit(entry);
}

function namesIn(job: Tree | undefined): string[] {
  const sides = [lookUp(job, 'content')]
    .flat()
    .flatMap((entry) => [lookUp(entry, 'reader'), lookUp(entry, 'writer')]);
  return [...sides, lookUp(job, 'preHandler'), lookUp(job, 'postHandler')].flatMap(
    (entry) => connectionNameIn(lookUp(entry, 'parameter')) ?? [],
  );
}
