const BYTE_UNITS = ['B', 'KB', 'MB', 'GB', 'TB'];

// These are DataX's formats. They avoid Intl, whose first use takes longer than a small job's transfer.

export function formatBytes(bytes: number): string {
  const power = BYTE_UNITS.findLastIndex((_, index) => bytes >= 1024 ** index);
  return power < 1 ? `${Math.floor(bytes)}B` : `${(bytes / 1024 ** power).toFixed(2)}${BYTE_UNITS[power]}`;
}

export function formatCount(count: number): string {
  return String(Math.floor(count)).replace(/\B(?=(\d{3})+$)/g, ',');
}

export function formatSeconds(milliseconds = 0): string {
  const [whole, fraction] = (milliseconds / 1000).toFixed(3).split('.');
  return `${formatCount(Number(whole))}.${fraction}s`;
}
