import type { Batch } from "../../core/batch.ts";
import type { StepContext } from "../../core/context.ts";
import { SoharaError } from "../../core/errors.ts";
import { type Expression, opt } from "../../core/options.ts";
import type { Block, BlockSource } from "../../core/source.ts";
import { defineStep, type Output, type Report, type SplitOperator } from "../../core/step.ts";
import { Compiled } from "../../expr/compile.ts";
import { parse } from "../../expr/parse.ts";
import { pack, type Packed, type RowKind, unpack } from "../../formats/packed.ts";
import { RowStore } from "./row_store.ts";
import { arrange, type SortColumn } from "./sort_keys.ts";

export default defineStep({
  kind: "transform",
  type: "sort",
  summary: "Orders the records, keeping those that tie in their input order.",
  details: `Numbers, and texts that spell one, come first by value. Then come other texts by code point, \`false\`,
\`true\`, arrays and objects. A \`-\` reverses that, but nulls and missing fields always come last. Large inputs go through
a temporary file, so memory stays level. Under \`serve\`, each event is sorted by itself.`,
  example: "{ type: sort, by: [country, -total] }",
  options: {
    by: opt.list(opt.expression(), "What to order by, most important first. A leading `-` means descending."),
  },
  check({ by }) {
    if (by.length === 0) throw new SoharaError("`by` is empty; name at least one field to sort by");
  },
  create: ({ by }, context) => new Sort(by, context),
});

/** Each batch becomes a sorted run, on whichever thread read it. The runs are merged at the end. */
class Sort implements SplitOperator<Packed> {
  readonly #keys: { value: Compiled; isDescending: boolean }[];
  readonly #store: RowStore;
  readonly blockSource: BlockSource;

  constructor(by: Expression[], context: StepContext) {
    const { scope } = context;
    this.#store = new RowStore(context, "rows");
    this.blockSource = blocksOf(this.#store);
    this.#keys = by.map(({ source }) => {
      const node = parse(source, { vars: scope.vars, hasState: scope.state !== undefined });
      const isDescending = node.is === "negate";
      return { value: new Compiled(isDescending ? node.operands[0] : node, source, scope), isDescending };
    });
  }

  prepare(given: Batch, report: Report): Packed {
    let batch = given;
    const by = this.#keys.map(({ value, isDescending }): SortColumn => {
      const evaluated = value.column(batch, report);
      batch = evaluated.batch;
      return { column: evaluated.column, isDescending };
    });
    return pack(batch, arrange(batch, by));
  }

  accept(run: Packed): void {
    this.#store.add(run);
  }

  isHolding(): boolean {
    return this.#store.byteSize > 0;
  }

  async end(out: Output): Promise<void> {
    await out.emitBlocks();
    this.#store.clear();
  }

  endEvent(out: Output): Promise<void> {
    return this.end(out);
  }

  close(): void {
    this.#store.close();
  }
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
