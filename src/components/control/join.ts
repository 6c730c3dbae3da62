import type { HoldsRecords, JoinsBranches, MultipleInputs } from "../../contracts/capabilities.ts";
import type { Batch } from "../../data/batch.ts";
import type { StepContext } from "../../contracts/context.ts";
import { SoharaError } from "../../util/errors.ts";
import { keysOf } from "../../data/key_table.ts";
import { checkMemory, type MemoryLimits, memoryOptions } from "../../contracts/memory_limits.ts";
import type { Provenance } from "../../data/lineage.ts";
import { opt } from "../../contracts/options.ts";
import type { Operator } from "../../contracts/step.ts";
import { defineStep } from "../../contracts/step_type.ts";
import { type BarrierView, type Holding, ORIGIN } from "../../contracts/capabilities.ts";
import type { Output } from "../../contracts/output.ts";
import { hasBlankKey, readAll, type Selection, selectionOption, Selector } from "../../expr/selector.ts";
import { copiesOf, decodeGroup } from "./join_group.ts";
import { JoinGroups } from "./join_groups.ts";
import { JoinShelf } from "./join_shelf.ts";
import { Strangers } from "./join_strangers.ts";
import { type Arrival, JoinWindow, type Quorum } from "./join_window.ts";

export default defineStep({
  kind: "control",
  type: "join",
  summary: "Merges the copies that several branches made of one record, and emits it once.",
  details:
    `The result has every field that any copy has. A field that a branch changed wins over an untouched copy, objects
are merged member by member, and where two branches changed the same value, the later edge wins. A record that can no
longer get enough copies is counted as filtered. With \`on\`, the branches may carry different records, and those
without a partner wait until the input ends, unless all branches leave one step and some record has come through two of
them. A null or a blank in \`on\` matches only the record's own copies.`,
  example: "{ kind: control, type: join, mode: all }",
  options: {
    mode: opt.choice(["all", "any", "n"], "Whether to wait for every branch, the first, or the first `n`.").optional(),
    n: opt.integer("How many branches to wait for.", { min: 1 }).optional(),
    on: opt.list(selectionOption(), "Merges records for which these are equal, whatever they are copies of.")
      .optional(),
    ...memoryOptions,
  },
  dataflow: "join",
  heldRecords: (state) => Array.from(state.takeBlobs(), ([name, bytes]) => copiesOf(decodeGroup(name, bytes))).flat(),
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
      throw new SoharaError(`\`n\` is ${needed}, but only ${inputs.length} branches lead here`);
    }
    return new Join(inputs, { inputs: inputs.length, needed }, on, limits, context);
  },
});

/** A window keeps its whole batch alive, so behind a slow branch the older ones become groups. */
const MOST_WINDOWS = 32;
const CARRIES_COPIES = "carries copies";

/** Copies are merged at barriers: by then each branch has given its copy, dropped it, or says that it holds records. */
class Join implements Operator, JoinsBranches, MultipleInputs, HoldsRecords {
  readonly #on: Selector[];
  readonly #windows: JoinWindow[] = [];
  readonly #groups: JoinGroups;
  readonly #shelf = new JoinShelf();
  /** Stands in for the groups until some are needed, since either might have the partner of a record in the other. */
  #strangers?: Strangers;
  /** No step feeds all the branches, so they can't all carry copies of one record. */
  readonly #areApart: boolean;
  readonly #ended = new Set<string>();
  /** By input, as of the last barrier. */
  #holding: Holding[];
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
    this.#groups = new JoinGroups(quorum, context);
    this.#holding = inputs.map(() => "none");
    // Only groups can be stored.
    const pairsTwo = on.length > 0 && inputs.length === 2 && quorum.needed === 2 && !context.state.isDurable;
    if (pairsTwo) this.#strangers = new Strangers();
    this.#areApart = inputs.map((id) => ancestorsOf(id, context)).reduce((a, b) => a.intersection(b)).size === 0;
  }

  open(): void {
    this.#groups.restore();
    if (this.inputs.length > 1) return;
    this.context.log("warn", "only one branch leads here, so nothing is merged; to join a table, name it in `with`");
  }

  process(given: Batch, out: Output, from: string): void {
    if (from === ORIGIN) {
      if (!this.#windows.at(-1)?.addOrigin(given)) this.#windows.push(new JoinWindow(given, this.quorum));
      return;
    }
    const { batch, columns } = readAll(this.#on, given, out);
    const arrival: Arrival = { input: this.inputs.indexOf(from), batch };
    if (columns.length > 0) {
      arrival.keys = { all: keysOf(batch, columns), isNull: (row) => hasBlankKey(columns, row) };
    }
    if (this.#areApart && this.#strangers) return this.#addStrangers(arrival, out);
    // Where paths met before the fork, one record passes it twice. Each time its copies come right behind it.
    if (this.#windows.findLast((window) => window.add(arrival)) || batch.size === 0) return;
    arrival.batch = this.#shelf.claim(arrival);
    if (arrival.batch.size === 0) return;
    this.#dissolveStrangers();
    this.#dissolveWindows(0);
    this.#groups.addCopies(arrival);
  }

  noteHeld(input: string, records: readonly Provenance[], change: number): void {
    this.#groups.noteHeld(this.inputs.indexOf(input), records, change);
  }

  async onBarrier(out: Output, barrier: BarrierView): Promise<void> {
    const held = this.inputs.map((input) => barrier.heldBefore(input)), pairsStrangers = this.#pairsStrangers();
    // A stranger's id says nothing of whom it will pair with.
    this.#holding = held.map((holding) => pairsStrangers && holding === "named" ? "any" : holding);
    const mayGetTwins = !this.#areApart && held.some((holding) => holding !== "none");
    if (mayGetTwins || !pairsStrangers) this.#dissolveStrangers();
    if (this.#strangers) {
      for (const arrival of this.#windows.splice(0).flatMap(({ arrivals }) => arrivals)) {
        this.#addStrangers(arrival, out);
      }
    } else if (pairsStrangers) this.#dissolveWindows(0, mayGetTwins);
    const isOpen = (input: number) => pairsStrangers && !this.#ended.has(this.inputs[input]);
    await this.#release(out, this.#holding.map((holding, input) => isOpen(input) ? "any" : holding));
  }

  inputEnded(from: string): void {
    this.#ended.add(from);
  }

  async end(out: Output): Promise<void> {
    // What a branch still holds is parked, and its partners stay in the state for when it runs on.
    this.#groups.doubtAll();
    await this.#release(out, this.#holding);
    if (this.#hasMerged || this.isHolding() || this.context.host.isRedrive || !this.#hasAbandoned) return;
    const advice = this.#on.length > 0 ? "check `on`" : "if they carry different records, match those with `on`";
    this.context.log("warn", `no record came through enough branches to be joined; ${advice}`);
  }

  isHolding(): boolean {
    return this.#windows.length > 0 || this.#total("size") > 0;
  }

  save(): void {
    this.#dissolveWindows(0);
    this.#groups.save();
  }

  /**
   * With `on`, the branches may carry different records, such as orders and payments, whose partner can come at any
   * time. Once one record has come through two branches of a fork they evidently carry copies, and a missing one is lost
   * for good.
   */
  #pairsStrangers(): boolean {
    const { state } = this.context;
    if (this.#on.length === 0) return false;
    if (this.#areApart) return true;
    if (state.get(CARRIES_COPIES)) return false;
    if (this.#groups.hasTwins || this.#windows.some(({ hasTwins }) => hasTwins)) state.set(CARRIES_COPIES, true);
    return !state.get(CARRIES_COPIES);
  }

  async #release(out: Output, prospects: Holding[]): Promise<void> {
    const groups = this.#groups, mayGive = prospects.map((holding) => holding !== "none");
    let { merged, abandoned } = groups.settle(prospects, this.#holding.some((holding) => holding !== "none"));
    merged.push(...this.#strangers?.takeMerged() ?? []);
    if (this.#strangers && !mayGive.includes(true)) {
      abandoned += this.#strangers.size;
      this.#strangers.clear();
    }
    for (const window of mayGive.includes(true) ? [] : this.#shelf.takeAll()) {
      await this.#emit([...merged.splice(0), window.takeMerged() ?? []].flat(), out);
      abandoned += window.incompleteCount;
    }
    for (const window of this.#windows.splice(0)) {
      const batch = window.takeMerged();
      if (batch) merged.push(batch);
      if (window.isFinal(mayGive)) abandoned += window.incompleteCount;
      else if (prospects.includes("any")) this.#windows.push(window);
      else {
        abandoned += window.keepOnly((input, record) => groups.held.mayCome(input, prospects[input], record));
        // Only groups can be stored, or found by `on`.
        const canShelve = !this.context.state.isDurable && this.#on.length === 0;
        if (!(canShelve && this.#shelf.add(window))) groups.addWindow(window, true);
      }
    }
    this.#dissolveWindows(MOST_WINDOWS);
    // The shelf asks no more what is held, and counts that stay few are quick to look up.
    if (this.#shelf.size > 0 && groups.size + this.#windows.length === 0) groups.held.clear();
    const advice = "or let fewer records wait for their partners";
    checkMemory(this.limits, this.#total("size"), this.#total("byteSize"), advice);
    this.#abandon(abandoned, out);
    await this.#emit(merged, out);
  }

  async #emit(merged: Batch[], out: Output): Promise<void> {
    this.#hasMerged ||= merged.some(({ size }) => size > 0);
    for (const batch of merged) await out.emit(batch);
  }

  #total(measure: "size" | "byteSize"): number {
    return this.#groups[measure] + this.#shelf[measure] + (this.#strangers?.[measure] ?? 0);
  }

  #abandon(count: number, out: Output): void {
    out.filtered(count);
    this.#hasAbandoned ||= count > 0;
  }

  #addStrangers(arrival: Arrival, out: Output): void {
    const mayWait = !this.#ended.has(this.inputs[1 - arrival.input]);
    this.#abandon(this.#strangers!.add(arrival, mayWait), out);
  }

  #dissolveStrangers(): void {
    for (const arrival of this.#strangers?.waitingArrivals() ?? []) this.#groups.addCopies(arrival);
    this.#strangers = undefined;
  }

  /** Turns the oldest windows into groups, until `kept` are left. */
  #dissolveWindows(kept: number, mayGetTwins = true): void {
    for (const window of this.#windows.splice(0, this.#windows.length - kept)) {
      this.#groups.addWindow(window, mayGetTwins);
    }
  }
}

function ancestorsOf(id: string, { plan }: StepContext): Set<string> {
  const found = new Set([id]);
  for (const each of found) for (const { from, to } of plan.edges) if (to === each) found.add(from);
  return found;
}
