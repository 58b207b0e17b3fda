export { s3Storage as default } from '../plugin.js';
