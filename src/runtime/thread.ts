import { serveLane } from "../engine/lane.ts";
import { builtInRegistry } from "./registry.ts";

// A lane's thread runs this same module, which works from source and from any chunk of a bundle alike.
const NAME = "sohara-lane";

export function spawnLane(): Worker {
  return new Worker(import.meta.url, { type: "module", name: NAME });
}

if (self.name === NAME) serveLane(self as unknown as MessagePort, builtInRegistry());
