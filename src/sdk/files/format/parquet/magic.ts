export const MAGIC = Buffer.from('PAR1');
