export { ftpStorage as default } from '../../plugin.js';
