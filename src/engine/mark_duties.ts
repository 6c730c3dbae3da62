import type { Awaitable, Output } from "../core/step.ts";
import type { Value } from "../core/value.ts";
import type { Mark, Snapshot } from "./chunks.ts";
import { markViewOf } from "./holding.ts";
import { callHook } from "./hook_call.ts";
import type { Station } from "./line.ts";
import type { Node } from "./node.ts";

/** What a passing mark tells the steps of one stage, and what it takes from them. */
export class MarkDuties {
  /** Where each source carries on from. */
  readonly positions: Map<Node, Value> = new Map();
  /** For each node, the inputs that it knows to have ended. */
  readonly #endedInputs = new Map<Node, Set<Node>>();

  constructor(readonly station: Station) {}

  /** Calls the hooks that are due, and notes on the mark what the step still holds after them. */
  async announce(mark: Mark, node: Node): Promise<void> {
    if (node.step.kind !== "source") {
      const { hooks, context: { host } } = node;
      if (hooks.settle) await this.#call(mark, node, (out) => hooks.settle!(out, markViewOf(mark.held, node)));
      const isDue = this.station.line.hasTimers && (hooks.nextWake?.() ?? Infinity) <= host.clock.now();
      if (isDue) await this.#call(mark, node, (out) => hooks.wake!(out));
      if (mark.endsEvent && hooks.endEvent) {
        await this.#call(mark, node, (out) => node.gate ? node.gate.endEvent(out) : hooks.endEvent!(out));
      }
      if (mark.ended.size > 0) await this.#announceEnds(mark, node);
    } else if (mark.ended.has(node)) node.hasEnded = true;
    const { holding } = node;
    if (holding !== "none") mark.held.set(node, holding);
  }

  /** Moves what the step has for the store onto the mark. */
  async gather(mark: Mark, node: Node): Promise<void> {
    if (mark.snapshots) await this.#snapshot(node, mark.snapshots);
    move(node.deadLetters, mark.deadLetters);
    move(node.parked, mark.parked);
    move(node.outcomes, mark.outcomes);
    move(node.outgoing, mark.outgoing);
  }

  async #announceEnds(mark: Mark, node: Node): Promise<void> {
    const { hooks } = node;
    const edges = node.inputs.filter(({ role }) => role !== "back" && role !== "origin");
    const inputs = new Set(edges.map(({ from }) => from));
    const known = this.#endedInputs.getOrInsertComputed(node, () => new Set());
    for (const input of inputs.intersection(mark.ended).difference(known)) {
      known.add(input);
      if (hooks.inputEnded && !node.hasEnded) await this.#call(mark, node, (out) => hooks.inputEnded!(input.id, out));
    }
    if (known.size < inputs.size) return;
    // Where records run on, a step that none reached must not add its result for no records, such as a count of 0.
    const isBypassed = node.context.host.isRunningOn && node.counts.processed === 0 && node.step.kind !== "sink";
    if (hooks.end && node.wantsInput && !node.hasEnded && !isBypassed) {
      await this.#call(mark, node, (out) => hooks.end!(out));
    }
    node.hasEnded = true;
    mark.ended.add(node);
  }

  #call(mark: Mark, node: Node, hook: (out: Output) => Awaitable<void>): Promise<void> {
    return callHook(this.station, node, hook, mark);
  }

  #snapshot(node: Node, snapshots: Map<Node, Snapshot>): Promise<void> {
    return callHook(this.station, node, async () => {
      await node.hooks.save?.();
      const position = node.hooks.sync ? await node.hooks.sync() : this.positions.get(node);
      const { counts, hasEnded, isSatisfied, context: { state } } = node;
      snapshots.set(node, { position, state: state.takeChanges(), counts: { ...counts }, hasEnded, isSatisfied });
    });
  }
}

/** Spreading a long array into a call would overflow the stack. */
function move<T>(from: T[], to: T[]): void {
  for (const item of from.splice(0)) to.push(item);
}
