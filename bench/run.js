import { execFileSync } from 'node:child_process';
import { isAvailable } from '../test/support/servers/installations.js';
import { CASES } from './cases/index.js';
import { parseOptions } from './options.js';
import { formatReport } from './report.js';

const options = parseOptions(CASES);
const sections = [];

async function runCases(fixture, server) {
  const running = await fixture.start(server, options);
  const section = { title: running.title, notes: running.notes, results: [] };
  sections.push(section);
  try {
    for (const benchmark of options.cases.filter((candidate) => candidate.fixture === fixture)) {
      console.error(`${benchmark.name} on ${server}`);
      // What the set-up left unwritten would slow down every commit.
      execFileSync('sync');
      section.results.push(...(await benchmark.measure(running, options)));
    }
  } finally {
    await running.stop();
  }
}

try {
  for (const fixture of new Set(options.cases.map((benchmark) => benchmark.fixture))) {
    for (const server of fixture.servers.filter((name) => options.servers.includes(name))) {
      if (await isAvailable(server)) await runCases(fixture, server);
    }
  }
} finally {
  // A full run is long, so a late failure must not cost the results before it.
  console.log(formatReport(sections, options));
}
