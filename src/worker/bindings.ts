import { setImmediate } from "node:timers/promises";
import type { Bind, Success } from "../protocol/mod.ts";
import { cause } from "./cause.ts";
import { checkedText, ConnectionLost, describeError, lossCounter, mayPass, WorkerError } from "./errors.ts";
import { stringify } from "./json.ts";
import { backoff, type Session } from "./session.ts";
import type { Socket } from "./socket.ts";
import type { BindHandler, SubmitOptions, TriggerBinding } from "./types.ts";

/** An event waits this long, while connected, for its trigger to be bound here again. By then another worker has it. */
const REBIND_TIMEOUT = 30_000, TICK = 1000;

interface Bound {
  bind: Bind;
  socket: Socket;
  ending: AbortController;
}

/** The triggers that this worker fires. */
export class BoundTriggers {
  /** By flow and trigger, which stay the same from one binding to the next. */
  readonly #bound = new Map<string, Bound>();
  /** Events that wait for a binding, in their order. */
  readonly #waiting = new Set<() => void>();
  readonly #watched = new WeakSet<Socket>();

  constructor(readonly session: Session) {
    session.signal.addEventListener("abort", () => this.#wakeAll());
  }

  async bind(bind: Bind, socket: Socket, handler: BindHandler): Promise<void> {
    const bound = { bind, socket, ending: new AbortController() }, { signal } = bound.ending;
    if (!this.#watched.has(socket)) socket.signal.addEventListener("abort", () => this.#endAll(socket));
    this.#watched.add(socket);
    this.#end(this.#bound.get(nameOf(bind)), new WorkerError("the trigger was bound anew"));
    this.#bound.set(nameOf(bind), bound);
    socket.send({ type: "ok", id: bind.id });
    // Events that the last binding left unanswered go before the new ones.
    this.#wakeAll();
    await setImmediate();
    const { flow, trigger, options, position } = bind, fail = (error: unknown) => this.#fail(bound, error);
    const submit: TriggerBinding["submit"] = (records, options = {}) => {
      const stored = this.session.track(this.#submit(bound, records, options));
      // A binding may end at any time, which must not crash a program that submits from a timer or a listener.
      stored.catch((error) => signal.aborted || this.session.log(`${nameOf(bind)}: ${describeError(error)}`));
      return stored;
    };
    try {
      if (!signal.aborted) await handler({ flow, trigger, options, position, signal, submit, fail });
    } catch (error) {
      fail(error);
    }
  }

  unbind(binding: string): void {
    const bound = [...this.#bound.values()].find(({ bind }) => bind.binding === binding);
    this.#end(bound, new WorkerError("the trigger is no longer bound to this worker"));
  }

  /** Tells the handlers to stop. The events that they have submitted are still seen through. */
  stop(): void {
    for (const { ending } of this.#bound.values()) ending.abort(new WorkerError("the worker is closing"));
  }

  #fail(bound: Bound, error: unknown): void {
    const { bind, socket, ending } = bound, message = describeError(error);
    if (ending.signal.aborted) return;
    this.session.log(`${nameOf(bind)} has failed: ${message}`);
    // If this gets no answer, the binding has ended in any case.
    socket.request(stringify({ type: "fail_binding", binding: bind.binding, message })).catch(() => {});
    this.#end(bound, new WorkerError(message, { cause: error }));
  }

  #endAll(socket: Socket): void {
    for (const bound of this.#bound.values()) if (bound.socket === socket) this.#end(bound, socket.signal.reason);
  }

  #end(bound: Bound | undefined, reason: Error): void {
    if (!bound) return;
    this.#bound.delete(nameOf(bound.bind));
    bound.ending.abort(reason);
  }

  async #submit(first: Bound, records: unknown, options: SubmitOptions): ReturnType<TriggerBinding["submit"]> {
    first.ending.signal.throwIfAborted();
    // The server goes on from the stored position, so such an event comes again from its source.
    const { position, metadata } = options, isResent = position === undefined || position === null;
    const given = options.key ?? (isResent ? crypto.randomUUID() : undefined);
    const key = given === undefined ? undefined : checkedText("key", given);
    const name = nameOf(first.bind), noteLoss = lossCounter();
    const event = { type: "submit", records: [records].flat(), key, position, metadata };
    const rest = stringify({ ...event, ...cause.getStore() }).slice(1);
    for (let bound = first, failures = 0;; bound = this.#bound.get(name) ?? await this.#rebound(name)) {
      try {
        const answer: Success = await bound.socket.request(`{"binding":${stringify(bound.bind.binding)},${rest}`);
        return { event: answer.event as string, repeat: answer.repeat === true };
      } catch (error) {
        const hasEnded = this.#bound.get(name) !== bound;
        if (!isResent || !(hasEnded || mayPass(error))) throw error;
        noteLoss(error);
        if (!(error instanceof ConnectionLost || hasEnded)) await this.session.pause(backoff(failures++));
      }
    }
  }

  async #rebound(name: string): Promise<Bound> {
    for (let waited = 0; waited < REBIND_TIMEOUT;) {
      this.session.signal.throwIfAborted();
      await new Promise<void>((resolve) => {
        const wake = () => (clearTimeout(timer), this.#waiting.delete(wake), resolve());
        const timer = setTimeout(() => (waited = this.session.socket ? waited + TICK : 0, wake()), TICK);
        this.#waiting.add(wake);
      });
      const bound = this.#bound.get(name);
      if (bound) return bound;
    }
    throw new WorkerError("the trigger is no longer bound to this worker, so the event may not be stored");
  }

  #wakeAll(): void {
    for (const wake of this.#waiting) wake();
  }
}

function nameOf({ flow, trigger }: Bind): string {
  return `the trigger ${JSON.stringify(trigger)} of ${JSON.stringify(flow)}`;
}
