import type { Batch } from "../../data/batch.ts";
import type { Column } from "../../data/column.ts";
import type { Scope } from "../../contracts/context.ts";
import { RecordError } from "../../util/errors.ts";
import { joinKeys, type Keys } from "../../data/keys.ts";
import { withScratch } from "../../kernels/memory.ts";
import type { Report } from "../../contracts/output.ts";
import { type Labels, labelsOf } from "./labels.ts";
import type { Places } from "./places.ts";
import type { Reduction } from "./reduction.ts";
import { readAll, type Selection, Selector } from "../../expr/selector.ts";

/** All that an aggregate needs of a batch, by index into its rows. */
export interface PartialResult {
  keys: Keys;
  labels?: Labels;
  /** One for each reduction. */
  operands: unknown[];
  places?: Places;
}

/** The half of an aggregate that remembers nothing. */
export class PartialReader {
  readonly #keyCount: number;
  /** The keys, and then each input once, however many reducers read it. */
  readonly #selectors: Selector[];
  /** For each reduction, the indexes into `#selectors` of its input and of what it carries, or -1. */
  readonly #inputs: number[][];
  /** For each reduction, the first one that has the same operand. */
  readonly #twins: number[];

  constructor(groupBy: readonly Selection[], readonly reductions: readonly Reduction[], scope: Scope) {
    const selections = [...groupBy];
    const indexOf = (selection?: Selection) => {
      const index = selections.findIndex(({ source }) => source === selection?.source);
      return index >= 0 || !selection ? index : selections.push(selection) - 1;
    };
    const inputs = this.#inputs = reductions.map(({ input, carried }) => [input, carried].map(indexOf));
    this.#twins = reductions.map(({ type }, index) =>
      reductions.findIndex((other, i) => other.type.read === type.read && `${inputs[i]}` === `${inputs[index]}`)
    );
    this.#keyCount = groupBy.length;
    this.#selectors = selections.map((selection) => new Selector(selection, scope));
  }

  /** Rows that fail are reported, and are in neither the partial result nor the batch that comes back. */
  read(input: Batch, report: Report): { batch: Batch; partial: PartialResult } {
    const { batch: evaluated, columns } = readAll(this.#selectors, input, report);
    const errors = new Map<number, RecordError>();
    let batch = evaluated, operands = this.#operands(batch, columns, errors);
    if (errors.size > 0) {
      for (const row of batch.rows) if (errors.has(row)) report.fail(batch, row, errors.get(row)!);
      batch = batch.where((row) => !errors.has(row));
      operands = this.#operands(batch, columns, errors);
    }
    return withScratch((scratch) => {
      const keyColumns = columns.slice(0, this.#keyCount);
      const parts = keyColumns.map((column) => column.cells(batch.rows, scratch, "key"));
      const keys = joinKeys(parts, batch.size, batch.arena);
      return { batch, partial: { keys, labels: labelsOf(batch, keyColumns, parts), operands } };
    });
  }

  #operands(batch: Batch, columns: readonly Column[], errors: Map<number, RecordError>): unknown[] {
    const operands: unknown[] = [];
    this.reductions.forEach(({ type, title }, index) => {
      const [input, carried] = this.#inputs[index], twin = this.#twins[index];
      const refuse = (row: number, { message }: RecordError) => {
        if (!errors.has(row)) errors.set(row, new RecordError(`in \`${title}\`: ${message}`));
      };
      operands[index] = twin < index ? operands[twin] : type.read(batch, columns[input], refuse, columns[carried]);
    });
    return operands;
  }
}
