// A job through the library: node library-program.js ENTRY JOB REPORT
import { writeFileSync } from 'node:fs';

const [entry, jobFile, reportFile] = process.argv.slice(2);
const { runJob } = await import(entry);
const report = await runJob(jobFile);
writeFileSync(reportFile, JSON.stringify(report));
if (report.error) throw new Error(report.error.message);
