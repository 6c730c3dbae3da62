import { type BarrierView, type Holding, ORIGIN } from "../../../contracts/capabilities.ts";
import type { HoldsRecords, JoinsBranches, MultipleInputs } from "../../../contracts/capabilities.ts";
import type { StepContext } from "../../../contracts/context.ts";
import { checkMemory, type MemoryLimits } from "../../../contracts/memory_limits.ts";
import type { Output } from "../../../contracts/output.ts";
import type { Operator } from "../../../contracts/step.ts";
import type { Batch } from "../../../data/batch.ts";
import { placeOf, type Provenance } from "../../../data/lineage.ts";
import { readAll, type Selection, Selector } from "../../../expr/selector.ts";
import { describeBranches } from "./branches.ts";
import { NONE } from "./group_index.ts";
import { ABSENT, EMITTED, HAS_ORIGIN, JoinGroupTable, OPEN } from "./group_table.ts";
import { HeldCopies } from "./held_copies.ts";
import { Matcher } from "./matcher.ts";
import { mergeCopies } from "./merge_copies.ts";
import { mergeGroups } from "./merge_groups.ts";
import { StoredGroups } from "./stored_groups.ts";

/** The key in the step's state under which `Matcher.carriesCopies` is stored. */
const CARRIES_COPIES = "carries copies";
/** Behind a slow branch, the records of so many batches are in transit, and don't count against `max_keys`. */
const BATCHES_IN_TRANSIT = 32;

/**
 * Gathers copies in groups, and settles those at barriers: by then each branch has given its copy, dropped it, or says
 * that it holds records. A group with enough copies is emitted, and one that can get no more is closed.
 */
export class BranchJoin implements Operator, JoinsBranches, MultipleInputs, HoldsRecords {
  readonly #on: Selector[];
  readonly #table: JoinGroupTable;
  readonly #matcher: Matcher;
  readonly #held: HeldCopies;
  readonly #stored: StoredGroups;
  readonly #ended = new Set<string>();
  /** By input, as of the last barrier: what the branch holds, and whether it may yet give a partner with any key. */
  #holding: Holding[];
  #mayGiveKeys: boolean[];
  /** How many groups may be waiting for a copy that is no longer held. */
  #maybeStale = 0;
  /** The sizes of the last batches from the fork. */
  readonly #recentSizes: number[] = [];
  /** By input, until a record has been merged: an empty batch with the branch's columns. */
  #headers: Batch[] | undefined = [];
  #hasNewRecords = false;
  #hasAbandoned = false;
  #hasWarnedOfItems = false;

  constructor(
    readonly inputs: string[],
    needed: number,
    on: Selection[],
    readonly limits: MemoryLimits,
    readonly context: StepContext,
  ) {
    this.#on = on.map((selection) => new Selector(selection, context.scope));
    this.#table = new JoinGroupTable(inputs.length, needed);
    this.#matcher = new Matcher(this.#table, context.runId, describeBranches(inputs, context.plan));
    this.#held = new HeldCopies(context.state, context.runId);
    this.#stored = new StoredGroups(this.#table, this.#matcher, context.state);
    // Restored groups may be waiting for anything, until the first barrier says otherwise.
    this.#holding = inputs.map(() => "any");
    this.#mayGiveKeys = inputs.map(() => true);
  }

  open(): void {
    this.#matcher.carriesCopies = !this.#matcher.branches.selectRecords && !!this.context.state.get(CARRIES_COPIES);
    this.#held.restore();
    this.#stored.restore();
    if (this.inputs.length > 1) return;
    this.context.log("warn", "only one branch leads here, so nothing is merged; to join a table, name it in `with`");
  }

  process(given: Batch, out: Output, from: string): void {
    if (from === ORIGIN) {
      if (this.#recentSizes.push(given.size) > BATCHES_IN_TRANSIT) this.#recentSizes.shift();
      return this.#matcher.addOrigins(given);
    }
    const input = this.inputs.indexOf(from), { batch, columns } = readAll(this.#on, given, out);
    if (this.#headers) this.#headers[input] = batch.slice(0, 0);
    if (batch.size === 0) return;
    this.#hasNewRecords ||= batch.lineage(batch.rows[0]).run === undefined;
    if (columns.length > 0) this.#matcher.addByKey(input, batch, columns);
    else this.#matcher.addById(input, batch);
  }

  noteStored(input: string, records: readonly Provenance[], change: number): void {
    this.#held.note(this.inputs.indexOf(input), records, change);
    if (change < 0) this.#maybeStale += records.length;
  }

  noteKept(input: string, batch: Batch): void {
    this.#matcher.expect(this.inputs.indexOf(input), batch);
  }

  inputEnded(from: string): void {
    this.#ended.add(from);
  }

  /**
   * With `on`, the branches may carry different records, such as orders and payments, whose partner can come at any
   * time. Once they have shown that they carry copies, a missing one that no step holds is lost for good.
   */
  async onBarrier(out: Output, barrier: BarrierView): Promise<void> {
    const holding = this.inputs.map((input) => barrier.heldBefore(input));
    // Waiting for the rest keeps the records in their order, and is faster than merging them as they are scattered.
    if (holding.includes("releasing")) return;
    const pairsByKey = this.#on.length > 0 && !this.#matcher.carriesCopies;
    const mayGiveKeys = this.inputs.map((id, input) =>
      pairsByKey && (!this.#ended.has(id) || holding[input] !== "none")
    );
    await this.#settle(out, holding, mayGiveKeys);
  }

  /** What a branch still holds is in the store, and its partners stay in the state until it is redriven. */
  async end(out: Output): Promise<void> {
    this.#maybeStale = Infinity;
    await this.#settle(
      out,
      this.#holding,
      this.#mayGiveKeys.map((may, input) => may && this.#holding[input] !== "none"),
    );
    const layers = this.#headers?.flat(), { inputs, needed } = this.#table;
    if (!layers) return;
    // An empty result still has columns, for the header of its file.
    if (layers.length === needed && needed === inputs) {
      const [origin] = layers, { rows, lineage } = origin;
      await out.emit(mergeCopies({ rowCount: 0, rows, layers, origin, lineage, isUniform: true }));
    }
    if (this.isHolding() || !this.#hasAbandoned || !this.#hasNewRecords) return;
    const advice = this.#on.length > 0 ? "check `on`" : "if they carry different records, match those with `on`";
    this.context.log("warn", `no record came through enough branches to be joined; ${advice}`);
  }

  isHolding(): boolean {
    return this.#table.size > 0;
  }

  save(): void {
    const { state } = this.context;
    if (this.#matcher.carriesCopies && !state.get(CARRIES_COPIES)) state.set(CARRIES_COPIES, true);
    this.#held.save();
    this.#stored.save();
  }

  async #settle(out: Output, holding: Holding[], mayGiveKeys: boolean[]): Promise<void> {
    const table = this.#table, isSlow = holding.includes("any"), isHeld = holding.some((each) => each !== "none");
    const isOpenEnded = isSlow || mayGiveKeys.includes(true);
    const hasLostAnInput = this.#holding.some((was, input) =>
      was !== "none" && holding[input] === "none" || was === "kept" && holding[input] === "stored" ||
      this.#mayGiveKeys[input] && !mayGiveKeys[input]
    );
    [this.#holding, this.#mayGiveKeys] = [holding, mayGiveKeys];
    this.#matcher.onBarrier();

    const changed = table.takeChanged("barrier"), due = this.#due(changed);
    for (const batch of mergeGroups(table, due)) await out.emit(batch);
    if (due.length > 0) this.#headers = undefined;

    // Looking at every group pays once a fair share of them may be closed.
    const sweeps = hasLostAnInput || !isOpenEnded && 4 * this.#maybeStale >= table.size;
    if (sweeps) this.#maybeStale = 0;
    const abandoned = this.#closeFinished(sweeps ? undefined : changed, isHeld);
    if (isOpenEnded) this.#maybeStale += changed.length;
    out.filtered(abandoned);
    this.#hasAbandoned ||= abandoned > 0;
    if (!isHeld) this.#held.clear();

    if (table.needsCompaction) {
      const moved = table.compact();
      this.#matcher.renumber(moved);
      this.#stored.renumber(moved);
    }
    const inTransit = isSlow ? this.#recentSizes.reduce((sum, size) => sum + size, 0) : 0;
    const waiting = Math.max(table.size - inTransit, 0), bytes = waiting && table.byteSize * waiting / table.size;
    checkMemory(this.limits, waiting, bytes, "or let fewer records wait for their partners");
  }

  /** Those of the groups that have enough copies and have not been emitted. */
  #due(groups: Int32Array): Int32Array {
    const table = this.#table, due = new Int32Array(groups.length);
    let count = 0;
    for (let i = 0; i < groups.length; i++) {
      if (table.count(groups[i]) >= table.needed && table.is(groups[i], OPEN) && !table.is(groups[i], EMITTED)) {
        due[count++] = groups[i];
      }
    }
    return due.subarray(0, count);
  }

  /** Closes those of the groups, or of all, that have nothing to wait for. It gives how many had too few copies. */
  #closeFinished(groups: Int32Array | undefined, isHeld: boolean): number {
    const table = this.#table, { needed } = table, mayPair = this.#mayGiveKeys.includes(true);
    const isSlow = this.#holding.includes("any");
    let abandoned = 0;
    for (let i = 0, end = groups?.length ?? table.end; i < end; i++) {
      const group = groups ? groups[i] : i;
      if (!table.is(group, OPEN)) continue;
      const count = table.count(group), expected = isHeld || mayPair && count > 0 ? this.#expectedCopies(group) : 0;
      // A copy that a slow branch still gives would otherwise open a new group, and its record would be counted twice.
      if (expected === 0 || count + expected < needed && !isSlow) {
        if (count > 0 && count < needed) {
          abandoned++;
          this.#warnIfItem(group);
        }
        table.close(group);
      } else if (count >= needed && !table.is(group, EMITTED)) table.setEmitted(group);
    }
    return abandoned;
  }

  /** A record that a branch filtered is meant to be dropped. One that a branch split is not, yet its items match no copy. */
  #warnIfItem(group: number): void {
    if (this.#hasWarnedOfItems || this.#on.length > 0 || !this.#matcher.branches.hasFork) return;
    if (this.#table.is(group, HAS_ORIGIN)) return;
    const record = this.#table.provenance(group);
    if (!record.path?.length) return;
    this.#hasWarnedOfItems = true;
    const place = placeOf(record), advice = "split records before the branches or behind the join";
    const problem = `records are dropped where a branch made several of one${place ? `, first at ${place}` : ""}`;
    this.context.log("warn", `${problem}; ${advice}`);
  }

  #expectedCopies(group: number): number {
    const table = this.#table;
    let expected = 0;
    for (let input = 0; input < table.inputs; input++) {
      if (table.part(group, input) !== ABSENT) continue;
      const holding = this.#holding[input];
      if (
        holding === "any" || this.#mayGiveKeys[input] && this.#matcher.byKey.keyOf(group) !== NONE ||
        holding === "kept" && table.isExpected(group, input) ||
        holding !== "none" && !this.#held.isEmpty && this.#held.has(input, table.provenance(group))
      ) expected++;
    }
    return expected;
  }
}
