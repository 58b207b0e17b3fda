// A row has its bytes in hex, and most formats have them in base64.

const recode = (from, to) => (name, cell) =>
  name === 'body' && cell !== null ? Buffer.from(cell, from).toString(to) : cell;

export const toText = recode('hex', 'base64');
export const fromText = recode('base64', 'hex');
