// How far back a pattern can reach into earlier chunks of the same connection.
const OVERLAP_CHARS = 256;

/**
 * When a proxy's fault strikes, counted from now:
 * - `{ afterBytes, direction: 'toClient' | 'toServer' }`: exactly that many bytes, over all connections, pass.
 * - `{ afterClientSends: regex }`: the match reaches the server, but its reply never comes back. TLS hides
 *   the text, so connect with `useSSL=false`.
 *
 * Returns a function that is shown each chunk and says, when it fires, how much of it to forward still.
 */
export function createTrigger({ afterBytes, direction, afterClientSends, ...unknown }) {
  if (Object.keys(unknown).length > 0) throw new Error(`Unknown proxy option: ${Object.keys(unknown)}`);
  if (afterClientSends) return patternTrigger(afterClientSends);
  if (afterBytes !== undefined) return byteTrigger(afterBytes, direction);
  return undefined;
}

function byteTrigger(bytes, watched) {
  if (!['toClient', 'toServer'].includes(watched)) throw new Error('direction must be toClient or toServer');
  let remaining = bytes;
  return (link, direction, chunk) => {
    if (direction !== watched) return undefined;
    if (chunk.length >= remaining) return remaining;
    remaining -= chunk.length;
    return undefined;
  };
}

function patternTrigger(pattern) {
  const tails = new Map();
  return (link, direction, chunk) => {
    if (direction !== 'toServer') return undefined;
    const text = (tails.get(link) ?? '') + chunk.toString('latin1');
    tails.set(link, text.slice(-OVERLAP_CHARS));
    return text.search(pattern) >= 0 ? chunk.length : undefined;
  };
}
