import { defineSqlWriter } from 'datax-ts/sql';
import { dialect } from '../../dialect.js';

export default defineSqlWriter(dialect);
