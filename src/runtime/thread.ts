import { serveThread } from "../engine/threads/worker.ts";
import { builtInRegistry } from "./registry.ts";

// A helper thread runs this same module, which works from source and from any chunk of a bundle alike.
const NAME = "sohara-thread";

export function spawnThread(): Worker {
  return new Worker(import.meta.url, { type: "module", name: NAME });
}

if (self.name === NAME) serveThread(self as unknown as MessagePort, builtInRegistry());
