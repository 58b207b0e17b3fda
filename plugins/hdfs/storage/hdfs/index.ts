export { hdfsStorage as default } from '../../plugin.js';
