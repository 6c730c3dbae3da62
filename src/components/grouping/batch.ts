import type { EventScoped, Timers } from "../../contracts/capabilities.ts";
import type { Batch } from "../../data/batch.ts";
import { ByteWriter } from "../../bytes/bytes.ts";
import type { StepContext } from "../../contracts/context.ts";
import { keysOf } from "../../data/keys.ts";
import { checkMemory, memoryOptions } from "../../contracts/memory_limits.ts";
import { type Checked, opt } from "../../contracts/options.ts";
import type { StepState } from "../../contracts/state.ts";
import type { Operator } from "../../contracts/step.ts";
import { defineStep } from "../../contracts/step_type.ts";
import type { Output } from "../../contracts/output.ts";
import type { Value } from "../../data/value.ts";
import { recordWriter } from "../../formats/json/encoder.ts";
import { watchFailures } from "./failures.ts";
import { Changelog } from "./changelog.ts";
import { appendItem, arraysOf } from "./encoded_values.ts";
import { emitGroups } from "./results.ts";
import { keyOption, readAll, Selector } from "../../expr/selector.ts";

const options = {
  size: opt.integer("Emit a batch as soon as it has this many records.", { min: 1 }).optional(),
  within: opt.duration("Emit a batch this long after its first record, however few it has.").optional(),
  group_by: opt.list(keyOption(), "Fill a separate batch for each value of these fields or expressions.")
    .optional(),
  ...memoryOptions,
};

type Options = Checked<typeof options>;

export default defineStep({
  kind: "transform",
  type: "batch",
  main: "size",
  summary: "Gathers records into one record, `{items: [...]}`.",
  details: "What is left when the input ends is emitted then. Under `serve`, unfinished batches outlive a restart, " +
    "and with neither `size` nor `within` a batch ends with its event.",
  example: "{ type: batch, size: 100, within: 5s }",
  options,
  needsWholeRun: ({ size, within }) => size === undefined && within === undefined,
  keyedBy: ({ size, within, group_by: keys = [] }) =>
    (size ?? within) === undefined ? "event" : { option: "group_by", keys },
  traceKey: (_, key) => key.replace([]),
  heldRecords(state) {
    const batches = batchesIn(state);
    batches.restore(state.takeBlobs());
    const { table } = batches, ids = table.ids(), items = arraysOf(table.cells[0], ids);
    return [...ids].flatMap((_, row) => (items.value(row) as Value[]).map((record) => ({ record })));
  },
  create: (checked, context) => new RecordBatcher(checked, context),
});

// A batch's numbers. Its cell holds its items.
const COUNT = 0, OPENED_AT = 1, WIDTH = 2;

function batchesIn(state: StepState): Changelog {
  return new Changelog("batches", { numbers: WIDTH, cells: 1 }, state);
}

class RecordBatcher implements Operator, Timers, EventScoped {
  readonly #batches: Changelog;
  readonly #selectors: Selector[];
  readonly #item = new ByteWriter();

  constructor(readonly options: Options, readonly context: StepContext) {
    this.#batches = batchesIn(context.state);
    this.#selectors = (options.group_by ?? []).map((key) => new Selector(key, context.scope));
  }

  open(): void {
    this.#batches.restore(this.context.state.takeBlobs());
  }

  async process(input: Batch, output: Output): Promise<void> {
    const out = watchFailures(output);
    await this.wake(out);
    const { batch, columns } = readAll(this.#selectors, input, out);
    const keys = keysOf(batch, columns), item = this.#item, writeRecord = recordWriter(batch, item, true);
    const { table } = this.#batches, { size = Infinity } = this.options, now = this.context.scope.clock.now();
    const full: number[] = [];
    for (let index = 0; index < batch.size && batch.rows[index] < out.fatalRow; index++) {
      item.at = 0;
      writeRecord(batch.rows[index]);
      const id = table.open(keys, index), count = ++table.numbers(COUNT)[id];
      if (count === 1) table.numbers(OPENED_AT)[id] = now;
      appendItem(table.cells[0], id, item.view, 0, item.at);
      table.touch(id);
      if (count < size) continue;
      table.remove(id);
      full.push(id);
    }
    await this.#emit(full, out);
    const { count, byteSize } = this.#batches.table;
    checkMemory(this.options, count, byteSize, "or emit batches sooner with size or within");
  }

  nextWake(): number | undefined {
    const { table } = this.#batches, { within } = this.options;
    return within === undefined || table.count === 0 ? undefined : table.number(OPENED_AT, table.oldest) + within;
  }

  wake(out: Output): Promise<void> {
    const now = this.context.scope.clock.now();
    return this.#emitOldestWhile(() => (this.nextWake() ?? Infinity) <= now, out);
  }

  ignoresEvents(): boolean {
    return this.options.size !== undefined || this.options.within !== undefined;
  }

  async endEvent(out: Output): Promise<void> {
    if (!this.ignoresEvents()) await this.end(out);
  }

  end(out: Output): Promise<void> {
    return this.#emitOldestWhile(() => this.#batches.table.count > 0, out);
  }

  save(): void {
    this.#batches.save();
  }

  #emitOldestWhile(isDue: () => boolean, out: Output): Promise<void> {
    const { table } = this.#batches, ids: number[] = [];
    while (isDue()) {
      ids.push(table.oldest);
      table.remove(table.oldest);
    }
    return this.#emit(ids, out);
  }

  /** The batches have been removed from the table. */
  async #emit(ids: readonly number[], out: Output): Promise<void> {
    if (ids.length === 0) return;
    const { cells: [cells] } = this.#batches.table;
    await emitGroups(this.context, out, Int32Array.from(ids), (part) => new Map([["items", arraysOf(cells, part)]]));
    this.#batches.compact();
  }
}
