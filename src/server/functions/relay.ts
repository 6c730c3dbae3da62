import type { CallControl, Invocation } from "../../contracts/functions.ts";
import type { Store } from "../../contracts/store.ts";
import { type Clock, repeat } from "../../util/clock.ts";
import { messageOf, RecordError } from "../../util/errors.ts";
import { fitsInMessage, roomInCall } from "./call_message.ts";
import {
  ANNOUNCE_INTERVAL,
  type Announcement,
  MISSED_ANNOUNCEMENTS,
  type NodeOffer,
  type Peer,
  Peers,
} from "./peers.ts";
import {
  applyOutcomes,
  decodeRelayed,
  encodeRelayed,
  outcomesOf,
  type RelayedAnswer,
  type RelayedCall,
  type RelayMessage,
} from "./relay_message.ts";
import { TOO_LARGE } from "./worker_function.ts";

/** This node's own workers. */
export interface RelayHost {
  own(): Omit<Announcement, "calls">;
  offerOf(name: string): NodeOffer | undefined;
  /** See `FunctionHandle.call`. */
  call(name: string, invocations: Invocation[], timeout: number, control: CallControl): Promise<void>;
  onPeersChanged(): void;
}

interface Unanswered {
  node: string;
  silentIntervals: number;
  /** Without an answer, the call is given up. */
  end(answer?: [RelayedAnswer, Uint8Array[]]): void;
}

/**
 * Carries calls between nodes, by the store's broadcasts. The node with the workers treats them as its own calls, so its
 * limits, schemas and timeouts apply. The caller's node alone commits the results, so a lost message only repeats a call.
 */
export class Relay {
  readonly peers: Peers;
  readonly #unanswered = new Map<string, Unanswered>();
  /** The calls of other nodes that are under way here. */
  readonly #serving = new Map<string, Record<"interrupt" | "cancel", AbortController>>();
  readonly #closer = new AbortController();
  #calls = 0;

  constructor(readonly store: Store, readonly clock: Clock, readonly host: RelayHost) {
    this.peers = new Peers(store, {
      own: () => ({ ...host.own(), calls: [...this.#serving.keys()] }),
      onCalls: (ids) => {
        for (const call of ids.map((id) => this.#unanswered.get(id))) if (call) call.silentIntervals = 0;
      },
      onChange: () => host.onPeersChanged(),
    });
  }

  async start(): Promise<void> {
    const { store, clock, peers } = this, { signal } = this.#closer;
    await store.subscribe(channelOf(peers.node), (messages) => messages.forEach((each) => this.#receive(each)), signal);
    await peers.listen(signal);
    repeat({ clock, signal }, ANNOUNCE_INTERVAL, () => Promise.resolve(this.#tick()));
  }

  /** Call it once the workers have left, so that the other nodes learn of that. */
  async close(): Promise<void> {
    this.#closer.abort();
    for (const { end } of this.#unanswered.values()) end();
    await this.peers.announce();
  }

  /** Has a node that offers the function work on the first of the invocations. A call that is lost is an outage. */
  async call(name: string, invocations: readonly Invocation[], timeout: number, control: CallControl): Promise<void> {
    const { node, functions } = this.#leastBusy(name), { stopsAtFailure } = control;
    const first = invocations.slice(0, functions.get(name)!.capacity), hasRoomFor = roomInCall();
    const over = first.findIndex((each) => !hasRoomFor(each)), sent = over < 0 ? first : first.slice(0, over);
    if (!fitsInMessage(sent[0])) return void (sent[0].result = new RecordError(TOO_LARGE));
    const records = sent.map(({ key, cause: { hops, trace } }) => ({ key, cause: { hops, trace } }));
    const from = this.peers.node, id = `${from} ${++this.#calls}`, inputs = sent.map(({ input }) => input);
    const call = { is: "call", id, from, name, timeout, stopsAtFailure, records } as const;
    const [answer, results] = await this.#request(node, call, inputs, control) ?? [];
    if (answer) {
      applyOutcomes(answer, results!, sent);
      const known = this.peers.offering(name).find((peer) => peer.node === node)?.functions;
      if (answer.offer) known?.set(name, answer.offer);
      else known?.delete(name);
    }
    const problem = answer ? answer.problem : control.signal.aborted ? undefined : "it has not answered";
    if (problem === undefined) return;
    const message = `a call of the function "${name}" on another node failed: ${problem}`;
    throw new RecordError(message, { class: "io", outage: true, affectsAll: true });
  }

  /** Nodes that are equally busy take turns. */
  #leastBusy(name: string): Peer {
    const peers = this.peers.offering(name), calls = Map.groupBy(this.#unanswered.values(), ({ node }) => node);
    const burdenOf = ({ node, functions }: Peer) => (calls.get(node)?.length ?? 0) / functions.get(name)!.concurrency;
    return peers.reduce(
      (best, each) => burdenOf(each) < burdenOf(best) ? each : best,
      peers[this.#calls % peers.length],
    );
  }

  async #request(node: string, call: RelayedCall, inputs: Uint8Array[], { signal, interrupted }: CallControl) {
    const { id } = call, { promise, resolve: end } = Promise.withResolvers<Parameters<Unanswered["end"]>[0]>();
    const giveUp = () => end(undefined), interrupt = () => this.#send(node, { is: "interrupt", id });
    this.#unanswered.set(id, { node, silentIntervals: 0, end });
    signal.addEventListener("abort", giveUp);
    interrupted?.addEventListener("abort", interrupt);
    this.#send(node, call, inputs);
    const answer = await promise;
    signal.removeEventListener("abort", giveUp);
    interrupted?.removeEventListener("abort", interrupt);
    this.#unanswered.delete(id);
    if (!answer) this.#send(node, { is: "cancel", id });
    return answer;
  }

  async #serve({ id, from, name, timeout, stopsAtFailure, records }: RelayedCall, inputs: Uint8Array[]): Promise<void> {
    const invocations: Invocation[] = records.map((record, index) => ({ ...record, input: inputs[index] }));
    const interrupt = new AbortController(), cancel = new AbortController(), { host } = this;
    this.#serving.set(id, { interrupt, cancel });
    const control = { signal: cancel.signal, interrupted: interrupt.signal, stopsAtFailure };
    // The only outage is that the workers have left, which the missing offer tells.
    const problem = await host.call(name, invocations, timeout, control).then(
      () => undefined,
      (error) => error instanceof RecordError && error.outage ? undefined : messageOf(error),
    );
    const answer = { is: "answer", id, outcomes: outcomesOf(invocations), offer: host.offerOf(name), problem } as const;
    const results = invocations.map(({ result }) => result).filter((result) => result instanceof Uint8Array);
    if (!cancel.signal.aborted) await this.#send(from, answer, results);
    this.#serving.delete(id);
  }

  #receive(bytes: Uint8Array): void {
    const [message, json] = decodeRelayed(bytes);
    if (message.is === "call") this.#serve(message, json);
    else if (message.is === "answer") this.#unanswered.get(message.id)?.end([message, json]);
    else this.#serving.get(message.id)?.[message.is].abort();
  }

  /** A message that can't be sent is found out like one that is lost on its way. */
  #send(node: string, message: RelayMessage, json: Uint8Array[] = []): Promise<void> {
    return this.store.publish(channelOf(node), [encodeRelayed(message, json)]).catch(() => {});
  }

  #tick(): void {
    this.peers.tick();
    for (const call of this.#unanswered.values()) {
      if (++call.silentIntervals > MISSED_ANNOUNCEMENTS || !this.peers.has(call.node)) call.end();
    }
  }
}

function channelOf(node: string): string {
  return `calls ${node}`;
}
