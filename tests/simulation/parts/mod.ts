// The parts that generated flows are made of. Each has its steps, and beside them what it does to records, in plain
// code. A new type of step gets a part in one of these files.
import { BROKERS } from "./brokers.ts";
import { CALLS } from "./calls.ts";
import { FUNCTIONS } from "./functions.ts";
import { HOLDING } from "./holding.ts";
import { LINKS } from "./links.ts";
import { add, type PartType } from "./part.ts";
import { RECORDS } from "./records.ts";
import { SEQUENCES } from "./sequences.ts";
import { SINKS } from "./sinks.ts";
import { TABLES } from "./tables.ts";

export type { Item, Part, PartType, Site, Step, Trigger } from "./part.ts";

export const PARTS: Record<string, PartType> = {
  ...RECORDS,
  ...CALLS,
  ...FUNCTIONS,
  ...HOLDING,
  ...SEQUENCES,
  ...LINKS,
  // The step only gives the two branches a place to part.
  branch: { weight: 10, steps: (id) => [add(id, 0)] },
  ...TABLES,
  ...SINKS,
  ...BROKERS,
};
