// A caller mends a record that was refused and sends it again. The steps that it passed must then take it for new.

import type { Envelope } from "../../contracts/envelope.ts";
import { type Provenance, recordId } from "../../data/lineage.ts";
import { ancestorsOf, type Node } from "../../engine/node.ts";

/** What steps have remembered of the records of one event. */
export class UndoLog {
  #entries: { node: Node; record: Provenance; undo(): void }[] = [];

  add(node: Node, record: Provenance, undo: () => void): void {
    this.#entries.push({ node, record, undo });
  }

  /** Has the steps forget these records and those that they were made of. It says whether that has changed anything. */
  undo(dropped: readonly Envelope[], nodes: ReadonlyMap<string, Node>): boolean {
    const before = this.#entries.length;
    for (const [step, envelopes] of Map.groupBy(dropped, ({ step }) => step)) {
      const passed = ancestorsOf(nodes.get(step)!), sources = new Set(envelopes.map((each) => each.provenance.source));
      const ids = new Set(envelopes.flatMap(({ provenance }) => idsOfOrigins(provenance)));
      this.#entries = this.#entries.filter(({ node, record, undo }) => {
        // What a step such as `aggregate` has made may stand for any record of the event.
        const isOrigin = ids.has(recordId(record)) || sources.size > 1 || !sources.has(record.source);
        if (!passed.has(node) || !isOrigin) return true;
        undo();
      });
    }
    return this.#entries.length < before;
  }
}

/** Whether a record that stopped at this step may have left something behind that no step can undo. */
export function leavesTrace(node: Node): boolean {
  return ancestorsOf(node).values().some(({ can, needsWholeRun, gate, idempotency }) =>
    !can.undo && ((needsWholeRun && !gate?.isActive) || can.changes || idempotency)
  );
}

/** The record's id, and those of the records that it was split from. */
function idsOfOrigins({ source, position, timestamp, path = [] }: Provenance): string[] {
  return Array.from(
    { length: path.length + 1 },
    (_, depth) => recordId({ source, position, timestamp, path: path.slice(0, depth) }),
  );
}
