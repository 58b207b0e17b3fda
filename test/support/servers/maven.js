import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { cachedInstall } from './cache.js';
import { requireProgram, runProgram } from './programs.js';

/** For a JVM that lives for seconds, in which optimising and verifying code would cost more than running it. */
export const QUICK_JAVA = [
  '-XX:TieredStopAtLevel=1',
  '-XX:+UnlockDiagnosticVMOptions',
  '-XX:-BytecodeVerificationRemote',
];

/** Runs a program of one source file, and returns its stdout. */
export const runJava = (classpath, source, ...args) =>
  runProgram('java', [...QUICK_JAVA, '-XX:+UseSerialGC', '-cp', classpath, source, ...args]);

/** A class path with the dependencies of a POM, which are fetched from Maven Central the first time. */
export async function mavenClasspath(name, pom) {
  requireProgram('java');
  const edition = createHash('sha256').update(readFileSync(pom)).digest('hex').slice(0, 8);
  const folder = await cachedInstall(`${name}-${edition}`, (target) => {
    console.error(`Fetching the jars of ${name} into .cache/ with Maven...`);
    const goal = 'org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies';
    const env = { MAVEN_OPTS: [...QUICK_JAVA, process.env.MAVEN_OPTS ?? ''].join(' ') };
    return runProgram('mvn', ['-B', '-q', '-f', pom, goal, `-DoutputDirectory=${target}`], { env });
  });
  return join(folder, '*');
}
