import type { EmitsBlocks, EventScoped, HoldsRecords } from "../../contracts/capabilities.ts";
import type { Batch } from "../../data/batch.ts";
import type { StepContext } from "../../contracts/context.ts";
import { RecordError, SoharaError } from "../../util/errors.ts";
import { unitsDiffer } from "../../data/meaning.ts";
import { opt, type Option } from "../../contracts/options.ts";
import type { Block, BlockSource } from "../../contracts/source.ts";
import type { SplitOperator } from "../../contracts/step.ts";
import { defineStep } from "../../contracts/step_type.ts";
import type { Output, Report } from "../../contracts/output.ts";
import { visitRows } from "../../expr/rows.ts";
import { readAll, type Selection, selectionOf, Selector } from "../../expr/selector.ts";
import { pack, type Packed, type RowKind } from "../../formats/packed/pack.ts";
import { unpack } from "../../formats/packed/unpack.ts";
import { withScratch } from "../../kernels/memory.ts";
import { fieldUseOf } from "../../expr/field_use.ts";
import { RowStore, withinEvents } from "./row_store.ts";
import { arrange, checkRow, leading } from "./sort_keys.ts";

export type SortKey = Selection & { isDescending: boolean };

export function sortKeysOption(description: string): Option<SortKey[]> {
  const keyOf = (text: string) => ({ ...selectionOf(text.replace(/^-/, "")), isDescending: text.startsWith("-") });
  return opt.list(opt.text().refine(keyOf), description);
}

export default defineStep({
  kind: "transform",
  type: "sort",
  main: "by",
  summary: "Orders the records, keeping those that tie in their input order.",
  details: `Numbers and amounts come first, by [value](values.md). Then come times and other texts, \`false\`, \`true\`,
arrays and objects. A \`-\` reverses that, but nulls, empty text and missing fields always come last. Large inputs go through a
temporary file, so memory stays level. Under \`serve\`, each event is sorted by itself.`,
  example: "{ type: sort, by: [country, -total] }",
  options: {
    by: sortKeysOption(
      "The fields or expressions to order by, most important first. A leading `-` means descending.",
    ),
  },
  check({ by }) {
    if (by.length === 0) throw new SoharaError("`by` is empty; name at least one field to sort by");
  },
  fieldUse: ({ by }, step) => fieldUseOf(step, by),
  isStateless: true,
  needsWholeRun: true,
  create: ({ by }, context) => new Sort(by, context),
  createStreaming: ({ by }, context) => withinEvents(context, (context) => new Sort(by, context)),
});

interface SortedRun extends Packed {
  /** For each entry of `by`, the units of its amounts. */
  units: Set<string>[];
}

const STRICT: Report = {
  fail(_batch, _row, { message }) {
    throw new SoharaError(message);
  },
  filtered() {},
  read() {},
};

/** Each batch becomes a sorted run, on whichever thread read it. The runs are merged at the end. */
export class Sort implements SplitOperator<SortedRun>, HoldsRecords, EventScoped, EmitsBlocks {
  readonly keepsAll = true;
  readonly blockSource: BlockSource;
  readonly #selectors: Selector[];
  protected readonly store: RowStore;
  /** For each entry of `by`, the unit of the amounts so far. */
  #units: string[] = [];
  #mostWanted: number;
  #hasEnded = false;

  constructor(readonly by: SortKey[], readonly context: StepContext) {
    this.#selectors = by.map((selection) => new Selector(selection, context.scope));
    this.#mostWanted = context.mostWanted;
    this.store = new RowStore(context, "sorted");
    this.blockSource = blocksOf(this.store);
  }

  async open(): Promise<void> {
    this.store.restore();
    // In a checkpoint of 0.1.0, amounts and times have the keys of text, and would not merge with later rows.
    const earlier = new RowStore(this.context, "rows");
    earlier.restore();
    for await (const batch of earlier.batches()) this.accept(this.prepare(batch, STRICT));
    earlier.clear();
  }

  prepare(given: Batch, report: Report): SortedRun {
    for (const { source } of this.by) refuseSqlDirection(source, given);
    const { batch, columns } = readAll(this.#selectors, given, report);
    const keys = columns.map((column, part) => ({ ...this.by[part], column, units: new Set<string>() }));
    const runOf = (rows: Batch) => {
      const kept = leading(rows, keys, this.#mostWanted);
      return {
        ...withScratch((scratch) => pack(kept, arrange(kept, keys, scratch))),
        units: keys.map(({ units }) => units),
      };
    };
    try {
      return runOf(batch);
    } catch (error) {
      // Rows without a place in the order are rare, so they are looked for only once one has shown.
      if (!(error instanceof RecordError)) throw error;
      return runOf(visitRows(batch, report, (row) => checkRow(keys, row)));
    }
  }

  share(): number {
    return this.#mostWanted;
  }

  adopt(mostWanted: number): void {
    this.#mostWanted = mostWanted;
  }

  accept(run: SortedRun): void {
    if (this.#hasEnded) {
      throw new SoharaError("a sort waits for all of its input, so it can't be in the body of a loop");
    }
    run.units.forEach((units, part) => {
      for (const unit of units) {
        if (unit === (this.#units[part] ??= unit)) continue;
        throw new SoharaError(`in \`${this.by[part].source}\`: ${unitsDiffer(this.#units[part], unit).message}`);
      }
    });
    this.store.add(run);
  }

  save(): void {
    this.store.save();
  }

  isHolding(): boolean {
    return this.store.byteSize > 0;
  }

  async end(out: Output): Promise<void> {
    this.#hasEnded = true;
    await out.emitBlocks();
    this.store.clear();
    this.#units = [];
  }

  async endEvent(out: Output): Promise<void> {
    await this.end(out);
    this.#hasEnded = false;
  }

  close(): void {
    this.store.close();
  }
}

/** A column may be named `item desc`, so only the records can show that it was meant as in SQL. */
function refuseSqlDirection(source: string, batch: Batch): void {
  const [, name, direction] = /^(.+?) +(asc|desc)$/i.exec(source) ?? [];
  if (!name || batch.has(batch.match(source)) || !batch.has(batch.match(name))) return;
  throw new SoharaError(`in place of \`${source}\`, write ${/desc/i.test(direction) ? "-" : ""}${name}`);
}

/** Only merging needs this thread. Any can turn the merged rows into batches and take those further. */
function blocksOf(store: RowStore): BlockSource<Block & Packed, RowKind[]> {
  return {
    async *blocks(_run, arena) {
      for await (const part of store.parts(undefined, arena)) {
        yield { ...part, length: part.bytes.length, inputSize: store.byteSize };
      }
    },
    decode: (block, arena) => ({ batch: unpack(block, arena) }),
    dialect: ({ kinds }) => kinds,
    decodeAlone: (block, _kinds, arena) => ({ piece: { batch: unpack(block, arena) }, extent: undefined }),
    skip: () => ({}),
  };
}
