// A job through the library: node library-program.js ENTRY JOB REPORT [PLUGIN_DIR…]
import { writeFileSync } from 'node:fs';

const [entry, jobFile, reportFile, ...pluginDirs] = process.argv.slice(2);
const { runJob } = await import(entry);
const report = await runJob(jobFile, { pluginDirs });
writeFileSync(reportFile, JSON.stringify(report));
if (report.error) throw new Error(report.error.message);
