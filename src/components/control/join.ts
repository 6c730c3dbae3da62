import type { Batch } from "../../core/batch.ts";
import type { StepContext } from "../../core/context.ts";
import { SoharaError } from "../../core/errors.ts";
import { checkMemory, keysOf, type MemoryLimits, memoryOptions } from "../../core/key_table.ts";
import { opt } from "../../core/options.ts";
import { defineStep, type MarkView, type Operator, ORIGIN, type Output } from "../../core/step.ts";
import { readAll, type Selection, selectionOption, Selector } from "../../expr/selector.ts";
import { JoinGroups } from "./join_groups.ts";
import { JoinWindow, type Quorum } from "./join_window.ts";

export default defineStep({
  kind: "control",
  type: "join",
  summary: "Merges the copies that several branches made of one record, and emits it once.",
  details:
    `The result has every field that any copy has. A field that a branch changed wins over an untouched copy, objects
are merged member by member, and where two branches changed the same value, the later edge wins. A record that can no
longer get enough copies is counted as filtered. With \`on\`, copies may come from any record at any time, so those
without a partner are remembered until the input ends. A null there matches only the record's own copies.`,
  example: "{ kind: control, type: join, mode: all }",
  options: {
    mode: opt.choice(["all", "any", "n"], "Whether to wait for every branch, the first, or the first `n`.").optional(),
    n: opt.integer("How many branches to wait for.", { min: 1 }).optional(),
    on: opt.list(selectionOption(), "Merges records for which these are equal, whatever they are copies of.")
      .optional(),
    ...memoryOptions,
  },
  wantsOrigin: true,
  check({ mode, n }) {
    if (mode === "n" && n === undefined) {
      throw new SoharaError("`mode: n` needs `n`, the number of branches to wait for");
    }
    if (mode && mode !== "n" && n !== undefined) throw new SoharaError("`n` has no effect unless `mode` is `n`");
  },
  create({ mode, n, on = [], ...limits }, context) {
    const inputs = [...new Set(context.inputs.map(({ from }) => from))];
    const needed = mode === "any" ? 1 : n ?? inputs.length;
    if (needed > inputs.length) {
      throw new SoharaError(`${context.step.id}: \`n\` is ${needed}, but only ${inputs.length} branches lead here`);
    }
    return new Join(inputs, { inputs: inputs.length, needed }, on, limits, context);
  },
});

/** A window keeps its whole batch alive, so behind a slow branch the older ones become groups. */
const MOST_WINDOWS = 32;

/** Copies are merged at marks: by then each branch has given its copy, dropped it, or says that it holds records. */
class Join implements Operator {
  readonly #on: Selector[];
  readonly #windows: JoinWindow[] = [];
  readonly #groups: JoinGroups;
  readonly #ended = new Set<string>();
  #hasMerged = false;
  #hasAbandoned = false;

  constructor(
    readonly inputs: string[],
    readonly quorum: Quorum,
    on: Selection[],
    readonly limits: MemoryLimits,
    readonly context: StepContext,
  ) {
    this.#on = on.map((selection) => new Selector(selection, context.scope));
    this.#groups = new JoinGroups(quorum, context.state);
  }

  open(): void {
    this.#groups.restore();
  }

  process(batch: Batch, out: Output, from: string): void {
    if (from === ORIGIN) return this.#addOrigin(batch);
    const input = this.inputs.indexOf(from);
    if (this.#on.length > 0) return this.#addByKey(input, batch, out);
    // Where paths met before the fork, one record passes it twice. Each time its copies come right behind it.
    if (this.#windows.findLast((window) => window.add(input, batch)) || batch.size === 0) return;
    this.#dissolveWindows(0);
    this.#groups.addCopies(input, batch);
  }

  async settle(out: Output, mark: MarkView): Promise<void> {
    const isHeld = this.inputs.map((input) => mark.isHeldBefore(input));
    const mayGive = this.#on.length > 0 ? this.inputs.map((input) => !this.#ended.has(input)) : isHeld;
    await this.#release(out, mayGive, isHeld.includes(true));
  }

  inputEnded(from: string): void {
    this.#ended.add(from);
  }

  async end(out: Output): Promise<void> {
    await this.#release(out, this.inputs.map(() => false), false);
    if (this.#hasMerged || !this.#hasAbandoned) return;
    const advice = this.#on.length > 0 ? "check `on`" : "if they carry different records, match those with `on`";
    this.context.log("warn", `no record came through enough branches to be joined; ${advice}`);
  }

  isHolding(): boolean {
    return this.#windows.length > 0 || this.#groups.size > 0;
  }

  save(): void {
    this.#dissolveWindows(0);
    this.#groups.save();
  }

  #addOrigin(batch: Batch): void {
    if (this.#on.length > 0) return this.#groups.addOrigins(batch);
    if (!this.#windows.at(-1)?.addOrigin(batch)) this.#windows.push(new JoinWindow(batch, this.quorum));
  }

  #addByKey(input: number, given: Batch, out: Output): void {
    const { batch, columns } = readAll(this.#on, given, out);
    const { view, bounds } = keysOf(batch, columns);
    // One character for each byte. A key ends in 0xff, which no record id does.
    const all = new TextDecoder("latin1").decode(new Uint8Array(view.buffer, view.byteOffset, bounds[batch.size]));
    const hasNull = (row: number) => columns.some((column) => column.isNull(row));
    const keyOf = (index: number) =>
      hasNull(batch.rows[index]) ? undefined : all.slice(bounds[index], bounds[index + 1]);
    this.#groups.addCopies(input, batch, keyOf);
  }

  async #release(out: Output, mayGive: boolean[], isAnyHeld: boolean): Promise<void> {
    let { merged, abandoned } = this.#groups.settle(mayGive, isAnyHeld);
    for (const window of this.#windows.splice(0)) {
      const batch = window.takeMerged();
      if (batch) merged.push(batch);
      if (window.isFinal(mayGive)) abandoned += window.incompleteCount;
      else this.#windows.push(window);
    }
    this.#dissolveWindows(MOST_WINDOWS);
    const advice = this.#on.length > 0
      ? "or leave out `on` if the branches carry copies"
      : "or hold fewer in the branches";
    checkMemory(this.limits, this.#groups.size, this.#groups.byteSize, advice);
    out.filtered(abandoned);
    this.#hasAbandoned ||= abandoned > 0;
    this.#hasMerged ||= merged.some(({ size }) => size > 0);
    for (const batch of merged) await out.emit(batch);
  }

  /** Turns the oldest windows into groups, until `kept` are left. */
  #dissolveWindows(kept: number): void {
    for (const { origins, arrivals, isEmitted } of this.#windows.splice(0, this.#windows.length - kept)) {
      for (const origin of origins) this.#groups.addOrigins(origin, isEmitted);
      for (const { input, batch } of arrivals) this.#groups.addCopies(input, batch);
    }
  }
}
