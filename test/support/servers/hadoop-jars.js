import { fileURLToPath } from 'node:url';
import { mavenClasspath } from './maven.js';

const POM = fileURLToPath(new URL('../hadoop/pom.xml', import.meta.url));

/** For `orSkip`. */
export const HADOOP = { title: 'Hadoop', advice: 'install a JDK (17 or later) and Maven' };

/** A class path with the jars of Hadoop and Avro. */
export const hadoopClasspath = () => mavenClasspath('hadoop', POM);
