import type { Provenance } from "../data/lineage.ts";

/** Whether the record's trigger keeps all its records in one sequence. Their `order` is then the trigger's id. */
export function isInSequence({ order, source }: Provenance): boolean {
  return order === source;
}
