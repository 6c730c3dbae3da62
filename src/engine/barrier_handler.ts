import type { Awaitable } from "../contracts/step.ts";
import type { Output } from "../contracts/output.ts";
import type { Barrier, Snapshot } from "./chunks.ts";
import { barrierViewOf } from "./holding.ts";
import { callStep } from "./step_call.ts";
import type { StageContext } from "./contexts.ts";
import type { Node } from "./node.ts";

/** What a passing barrier tells the steps of one stage, and what it takes from them. */
export class BarrierHandler {
  /** For each node, the inputs that it knows to have ended. */
  readonly #endedInputs = new Map<Node, Set<Node>>();

  constructor(readonly stage: StageContext) {}

  /** Calls the methods that are due, and notes on the barrier what the step still holds after them. */
  async announce(barrier: Barrier, node: Node): Promise<void> {
    if (node.step.kind !== "source") {
      const { can, context: { host } } = node;
      if (can.join) {
        await this.#call(barrier, node, (out) => can.join!.onBarrier(out, barrierViewOf(barrier.held, node)));
      }
      const isDue = this.stage.pipeline.hasTimers && (can.timers?.nextWake() ?? Infinity) <= host.clock.now();
      if (isDue) await this.#call(barrier, node, (out) => can.timers!.wake(out));
      if (barrier.endsEvent && can.eventScope) {
        await this.#call(barrier, node, (out) => node.gate ? node.gate.endEvent(out) : can.eventScope!.endEvent(out));
      }
      if (barrier.endlessInput && can.twoPhase?.expectNoEnd) {
        await this.#call(barrier, node, () => can.twoPhase!.expectNoEnd!(barrier.endlessInput!));
      }
      if (barrier.ended.size > 0) await this.#announceEnds(barrier, node);
    } else if (barrier.ended.has(node)) node.hasEnded = true;
    const { holding } = node;
    if (holding !== "none") barrier.held.set(node, holding);
  }

  /** Moves what the step has for the store onto the barrier. */
  async gather(barrier: Barrier, node: Node): Promise<void> {
    if (barrier.snapshots && node.isCheckpointed) await this.#snapshot(node, barrier.snapshots);
    move(node.deadLetters, barrier.deadLetters);
    move(node.parked, barrier.parked);
    move(node.outcomes, barrier.outcomes);
    if (node.eventCounts) move(node.eventCounts, barrier.eventCounts);
    move(node.pendingWrites, barrier.pendingWrites);
  }

  async #announceEnds(barrier: Barrier, node: Node): Promise<void> {
    const { can } = node;
    const edges = node.inputs.filter(({ role }) => role !== "back" && role !== "origin");
    const inputs = new Set(edges.map(({ from }) => from));
    const known = this.#endedInputs.getOrInsertComputed(node, () => new Set());
    for (const input of inputs.intersection(barrier.ended).difference(known)) {
      known.add(input);
      if (can.inputs && !node.hasEnded) {
        await this.#call(barrier, node, (out) => can.inputs!.inputEnded(input.id, out));
      }
    }
    if (known.size < inputs.size) return;
    // In a redrive, a step that no record reached must not add its result for no records, such as a count of 0. Nor must
    // one add the rows of its side input a second time.
    const hasSide = edges.some(({ role }) => role === "side");
    const isBypassed = node.mode === "redrive" &&
      (node.counts.processed === 0 || hasSide);
    if (node.lifecycle.end && node.wantsInput && !node.hasEnded && !isBypassed) {
      await this.#call(barrier, node, (out) => node.lifecycle.end!(out));
    }
    node.hasEnded = true;
    barrier.ended.add(node);
  }

  #call(barrier: Barrier, node: Node, method: (out: Output) => Awaitable<void>): Promise<void> {
    return callStep(this.stage, node, method, barrier);
  }

  #snapshot(node: Node, snapshots: Map<Node, Snapshot>): Promise<void> {
    return callStep(this.stage, node, async () => {
      await node.lifecycle.save?.();
      const position = node.can.twoPhase ? await node.can.twoPhase.prepareCommit() : node.position;
      const { counts, hasEnded, isSatisfied, context: { state } } = node;
      snapshots.set(node, { position, state: state.takeChanges(), counts: { ...counts }, hasEnded, isSatisfied });
    });
  }
}

/** Spreading a long array into a call would overflow the stack. */
function move<T>(from: T[], to: T[]): void {
  for (const item of from.splice(0)) to.push(item);
}
