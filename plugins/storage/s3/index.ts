export { s3Storage as default } from '../../common/s3/plugin.js';
