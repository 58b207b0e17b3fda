export { hdfsStorage as default } from '../../common/hdfs/plugin.js';
