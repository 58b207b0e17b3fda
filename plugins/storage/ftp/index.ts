export { ftpStorage as default } from '../../common/ftp/plugin.js';
