import type { Watcher } from "./backend.ts";

const POLL_INTERVAL = 1000;

/**
 * `Backend.watch` for a backend that its server tells of commits. The watcher is also made to look now and then, since
 * a notice can be missed, and none comes from a store that has been lost.
 */
export class Watching {
  watcher: Watcher | undefined;

  start(watcher: Watcher): () => void {
    this.watcher = watcher;
    const timer = setInterval(() => watcher.changed(), POLL_INTERVAL);
    return () => {
      clearInterval(timer);
      this.watcher = undefined;
    };
  }
}
