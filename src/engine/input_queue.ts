import type { Lineage } from "../data/lineage.ts";
import type { Chunk } from "./chunks.ts";

const SOURCE_BATCHES = 64;
/** What a barrier weighs, or one more slice of a batch that is there already. */
const SLIGHT_WEIGHT = 1 / 1024;

/** The queue in front of a step that `readsAhead`. Any other stage has room for one bundle. */
export function readAheadQueue(): QueuingStrategy<Chunk[]> {
  let last: Lineage | undefined;
  const weigh = (chunk: Chunk) => {
    if (chunk.is !== "delivery") return chunk.is === "prepared" ? 1 : SLIGHT_WEIGHT;
    const isNew = chunk.batch.lineage !== last;
    last = chunk.batch.lineage;
    return isNew ? 1 : SLIGHT_WEIGHT;
  };
  return { highWaterMark: SOURCE_BATCHES, size: (chunks) => chunks.reduce((sum, chunk) => sum + weigh(chunk), 0) };
}
