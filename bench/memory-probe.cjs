// Preloaded into the measured program: the kernel's own high-water mark misses no peak, as sampling would.
// It is CommonJS, since preloading a module would slow the start of every thread.
if (require('node:worker_threads').isMainThread) {
  process.on('exit', () =>
    require('node:fs').appendFileSync(process.env.PEAK_MEMORY_FILE, `${process.resourceUsage().maxRSS}\n`),
  );
}
