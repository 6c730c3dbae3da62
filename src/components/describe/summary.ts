import { compareText } from "../../data/compare.ts";
import { Commonest } from "./commonest.ts";
import { type Figures, type PartialSummary, TYPES } from "./partial_summary.ts";
import { mergeRanges } from "./ranges.ts";

/** How many values are counted in one column, and in all together. */
const MOST_TALLIES = 4096, ALL_TALLIES = 2 ** 19;

/** All that is known of one column, apart from the sketch of its values. Its JSON restores it. */
export class ColumnSummary {
  figures: Figures;
  /** Bounds for the number of distinct values: the most that one batch has had, and the sum over all. */
  distinct: { least: number; most: number };
  readonly commonest: Commonest;

  constructor(
    readonly id: number,
    stored?: Pick<ColumnSummary, "figures" | "distinct"> & { commonest: ReturnType<Commonest["toJSON"]> },
  ) {
    this.figures = stored?.figures ?? { counts: TYPES.map(() => 0), texts: [], units: [] };
    this.distinct = stored?.distinct ?? { least: 0, most: 0 };
    this.commonest = new Commonest(stored?.commonest);
  }

  add({ codes, candidates, ...other }: PartialSummary, columnCount: number): void {
    const own = this.figures, texts = [...own.texts, ...other.texts].sort(compareText);
    this.figures = {
      counts: own.counts.map((count, type) => count + other.counts[type]),
      numbers: mergeRanges(own.numbers, other.numbers),
      times: mergeRanges(own.times, other.times),
      texts: texts.toSpliced(1, texts.length - 2),
      units: [...new Set([...own.units, ...other.units])].slice(0, 2),
    };
    this.distinct = { least: Math.max(this.distinct.least, codes.length), most: this.distinct.most + codes.length };
    this.commonest.add(candidates, Math.min(MOST_TALLIES, ALL_TALLIES / columnCount));
  }
}
