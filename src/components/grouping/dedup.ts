import { withPadding } from "../../bytes/bytes.ts";
import type { Timers, Undoes } from "../../contracts/capabilities.ts";
import type { Batch } from "../../data/batch.ts";
import type { StepContext } from "../../contracts/context.ts";
import { SoharaError } from "../../util/errors.ts";
import { firstOfEach } from "../../data/key_table.ts";
import { keysOf } from "../../data/keys.ts";
import { checkMemory, memoryOptions } from "../../contracts/memory_limits.ts";
import { type Checked, opt } from "../../contracts/options.ts";
import type { Operator } from "../../contracts/step.ts";
import { defineStep } from "../../contracts/step_type.ts";
import type { Output } from "../../contracts/output.ts";
import { Changelog } from "./changelog.ts";
import { recordKeyColumns } from "./record_keys.ts";
import { keyOption, readAll, Selector } from "../../expr/selector.ts";
import { fieldUseOf } from "../../expr/field_use.ts";

const options = {
  keys: opt.list(
    keyOption(),
    "The fields, patterns or expressions that make two records the same. Default: the whole record.",
  )
    .optional(),
  keep: opt.choice(["first", "last"], "Which record of each key passes.").default("first"),
  within: opt.duration("Forget a key this long after the record that passed. Default: never.").optional(),
  ...memoryOptions,
};

type Options = Checked<typeof options>;

export default defineStep({
  kind: "transform",
  type: "dedup",
  main: "keys",
  summary: "Passes the first or the last record of each key, and drops the others.",
  details: "Numbers are the same when their values are (`1.10` and `1.1`), and the order of fields does not matter. " +
    "Repeats are counted as filtered, and do not extend `within`. Under `serve`, keys outlive a restart. `keep: last` is a " +
    "`tail` of one record by these keys, and so waits for the end of the input, or under `serve` of the event.",
  example: "{ type: dedup, keys: [order_id], within: 24h }",
  options,
  fieldUse: ({ keys }, step) => keys && fieldUseOf(step, keys),
  needsWholeRun: true,
  keyedBy: ({ keys = [] }) => ({ option: "keys", keys }),
  standsFor: ({ keep, keys, max_keys, max_memory }) =>
    keep === "last" ? { type: "tail", options: { count: 1, by: keys, max_keys, max_memory } } : undefined,
  check({ keys, keep, within }) {
    if (keep === "last" && !keys) {
      throw new SoharaError("keep: last needs keys, as whole records that repeat are alike");
    }
    if (keep === "last" && within !== undefined) {
      throw new SoharaError(
        "keep: last can't have within. For the last value in each span of time, use an aggregate with a window",
      );
    }
    if (keys?.length === 0) {
      throw new SoharaError("keys is empty. Name a field, or leave keys out to compare whole records");
    }
    if (within === 0) throw new SoharaError("within must be longer than 0s. Leave it out to remember keys for good");
  },
  create: (checked, context) => new Dedup(checked, context),
});

/** Expired keys are dropped before any batch is looked at. The timer only frees memory, so it may gather them. */
const SWEEP_DELAY = 1000;
/** A key's one number. */
const SEEN_AT = 0;

class Dedup implements Operator, Timers, Undoes {
  readonly keepsNoBatch = true;
  onRemembered: Undoes["onRemembered"] = undefined;
  readonly #seen: Changelog;
  readonly #selectors?: Selector[];

  constructor(readonly options: Options, readonly context: StepContext) {
    this.#seen = new Changelog("seen", { numbers: 1, cells: 0 }, context.state);
    this.#selectors = options.keys?.map((key) => new Selector(key, context.scope));
  }

  open(): void {
    this.#seen.restore(this.context.state.takeBlobs());
  }

  async process(input: Batch, out: Output): Promise<void> {
    this.wake();
    const { batch, columns } = this.#selectors
      ? readAll(this.#selectors, input, out)
      : { batch: input, columns: recordKeyColumns(input, this.context.state) };
    const { table } = this.#seen, firstId = table.nextId, ids = table.openAll(keysOf(batch, columns));
    const fresh = firstOfEach(ids, firstId, batch.rows, batch.arena);
    // A stored key may outlive an edit that adds `within`.
    if (this.options.within !== undefined || table.tracksChanges) {
      table.numbers(SEEN_AT).fill(this.context.scope.clock.now(), firstId, table.nextId);
      for (let id = firstId; id < table.nextId; id++) table.touch(id);
    }
    checkMemory(this.options, table.count, table.byteSize, "or forget keys sooner with within, or use shorter keys");
    if (this.onRemembered) this.#offerUndo(batch.select(fresh), firstId);
    out.filtered(batch.size - fresh.length);
    await out.emit(batch.select(fresh));
  }

  nextWake(): number | undefined {
    const { table } = this.#seen, { within } = this.options;
    return within === undefined || table.count === 0
      ? undefined
      : table.number(SEEN_AT, table.oldest) + within + SWEEP_DELAY;
  }

  wake(): void {
    const { table } = this.#seen, { within } = this.options;
    if (within === undefined) return this.#seen.compact();
    const now = this.context.scope.clock.now();
    while (table.count > 0 && table.number(SEEN_AT, table.oldest) + within <= now) table.remove(table.oldest);
    this.#seen.compact();
  }

  save(): void {
    this.#seen.save();
  }

  /** The rows have opened the keys from `firstId` on. Ids change when the table is compacted, so each key is copied. */
  #offerUndo({ rows, lineage }: Batch, firstId: number): void {
    const { table } = this.#seen;
    rows.forEach((row, index) => {
      const bytes = table.key(firstId + index), key = withPadding(bytes), bounds = Uint32Array.of(0, bytes.length);
      const seenAt = table.number(SEEN_AT, firstId + index);
      this.onRemembered!(lineage(row), () => {
        const { table } = this.#seen, id = table.find({ view: new DataView(key.buffer), bounds }, 0);
        // The key may have expired, and come again with another record.
        if (id >= 0 && table.number(SEEN_AT, id) === seenAt) table.remove(id);
      });
    });
  }
}
