import { defineSqlReader } from 'datax-ts/sql';
import { dialect } from '../../dialect.js';

export default defineSqlReader(dialect);
