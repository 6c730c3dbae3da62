// The results of an aggregate as blocks, so that any thread can spell them and take them through the steps behind.

import type { Arena } from "../../bytes/arena.ts";
import type { Block, BlockSource, Piece } from "../../contracts/source.ts";
import { Batch } from "../../data/batch.ts";
import { Column, NumberColumn } from "../../data/column.ts";
import { countedLineage } from "../../data/lineage.ts";
import { EncodedColumn, type EncodedValues } from "./encoded_values.ts";
import type { Groups } from "./groups.ts";
import type { PickedLabels } from "./labels.ts";
import { type Part, partsOf } from "./results.ts";

/** One reducer's results. Only the first two forms can cross to another thread. */
export type Results = Float64Array | EncodedValues | Column;

interface ResultBlock extends Block, Omit<Part, "ids"> {
  labels: PickedLabels;
  results: Results[];
}

/** Gives all groups, oldest first. */
export function resultBlocks(groups: Groups): BlockSource<ResultBlock, true> {
  const decode = ({ labels, results, first, time }: ResultBlock, arena: Arena): Piece => {
    const lineage = countedLineage(groups.context.step.id, first, time), count = labels.keys.bounds.length - 1;
    return { batch: Batch.table(groups.columns(labels, results.map(columnOf)), count, lineage, arena) };
  };
  return {
    async *blocks(_run, nextArena) {
      const { table } = groups, inputSize = table.byteSize;
      for (const { ids, first, time } of partsOf(groups.context, table.ids())) {
        const arena = nextArena(), length = Math.ceil(inputSize * ids.length / (table.count || 1));
        const labels = groups.labels(ids, arena), results = groups.results(ids, arena).map(resultsOf);
        yield { length, inputSize, labels, results, first, time };
      }
    },
    decode,
    dialect: ({ results }) => results.every(crossesThreads) || undefined,
    decodeAlone: (block, _dialect, arena) => ({ piece: decode(block, arena), extent: undefined }),
    skip: () => ({}),
  };
}

export function crossesThreads(results: Results): boolean {
  return !(results instanceof Column);
}

export function resultsOf(column: Column): Results {
  if (column instanceof NumberColumn && column.others.length === 0) return column.numbers;
  return column instanceof EncodedColumn ? column.encoded : column;
}

export function columnOf(results: Results): Column {
  if (results instanceof Column) return results;
  return results instanceof Float64Array ? new NumberColumn(results, []) : new EncodedColumn(results);
}
