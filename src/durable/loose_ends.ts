import type { Draft } from "../core/outgoing.ts";
import type { Lease, Store } from "../core/store.ts";
import type { Mark } from "../engine/chunks.ts";
import type { Node } from "../engine/node.ts";
import { transact } from "./draft.ts";
import { Pending } from "./pending.ts";
import { Shelves } from "./shelves.ts";

const MOST_IN_MEMORY = 10_000;
/** So many fit one write of the local store, which then needs no journal. */
const RECORDS_PER_COMMIT = 800;

/** Stores the dead letters, parked records and outgoing writes of a run that has no checkpoints. */
export class LooseEnds {
  readonly #shelves: Shelves;
  #pending: Pending;
  #hasParked = false;
  /** Such runs may overlap, so they fence nothing. It keeps a command from adding to a file about to be replaced. */
  #lease?: Promise<Lease | undefined>;

  constructor(readonly store: Store, flow: string, readonly runId: string) {
    this.#shelves = new Shelves(store, flow);
    this.#pending = new Pending(runId);
  }

  async add(mark: Mark, now: number): Promise<void> {
    this.#pending.add(mark, now);
    // Parked records wait for the end if they can, so that a killed run leaves none behind.
    const { deadLetters, outgoing, recordCount } = this.#pending;
    if (deadLetters.length + outgoing.length > 0 || recordCount >= MOST_IN_MEMORY) await this.#commit();
  }

  /** Stores the rest, with the groups of joins that wait for a parked record. */
  async finish(nodes: Node[]): Promise<void> {
    for (const { id, hooks, context: { state } } of nodes.filter((node) => node.outlivesRun)) {
      await hooks.save?.();
      const entries = state.takeChanges(), prefix = [...this.#shelves.keys.state("held"), id];
      const draft = (draft: Draft) => entries.forEach((bytes, name) => draft.write([...prefix, name], bytes));
      this.#pending.outgoing.push({ draft });
    }
    if (this.#pending.parked.length + this.#pending.outgoing.length > 0) await this.#commit();
  }

  /** A failed run is run again, which would park its records twice. Its dead letters stay, as its error sinks do. */
  async close(succeeded: boolean): Promise<void> {
    try {
      if (!succeeded && this.#hasParked) await this.#shelves.discardRun("parked", this.runId);
    } finally {
      await this.#lease?.then((lease) => lease?.release(), () => {});
    }
  }

  async #commit(): Promise<void> {
    const pending = this.#pending;
    if (pending.parked.length + pending.deadLetters.length > 0) {
      await (this.#lease ??= this.store.acquire(this.#shelves.keys.lease, `a run (process ${Deno.pid})`));
    }
    this.#hasParked ||= pending.parked.length > 0;
    for (const [shelf, envelopes] of [["parked", pending.parked], ["dead", pending.deadLetters]] as const) {
      while (envelopes.length > RECORDS_PER_COMMIT) {
        const part = envelopes.splice(0, RECORDS_PER_COMMIT);
        await transact(this.store, undefined, (draft) => part.forEach((each) => this.#shelves.put(draft, shelf, each)));
      }
    }
    await transact(this.store, undefined, (draft) => pending.draft(draft, this.#shelves));
    this.#pending = new Pending(this.runId);
    pending.committed();
  }
}
