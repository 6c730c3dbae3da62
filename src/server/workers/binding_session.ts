import { type Changeset, ConflictError, type Key, type Lease } from "../../contracts/store.ts";
import { type Receipt, Refusal, type Submission, type TriggerContext } from "../../contracts/trigger.ts";
import { decodeValue, encodeValue } from "../../data/codec.ts";
import type { Fields, Value } from "../../data/value.ts";
import { traceHeadersOf } from "../../messaging/trace_context.ts";
import { rest, systemClock } from "../../util/clock.ts";
import { messageOf, SoharaError } from "../../util/errors.ts";
import { CommitQueue, type Queued } from "../commit_queue.ts";
import type { ReceivedMessage } from "./message.ts";
import { causeIn, keyIn, recordsIn } from "./request_fields.ts";
import type { TypeOffer } from "./type_offer.ts";

const BIND_TIMEOUT = 30_000;

/**
 * The time in which one worker has a trigger, from `bind` to `unbind`. Two things keep the stored position true:
 *
 * - A session begins by writing a fence, which each of its commits checks. So no event of an earlier one is stored after
 *   the position has been read, on whichever node.
 * - Events go to the intake one group at a time, and the session ends when one with a position is refused. So no later
 *   event passes it.
 */
export class BindingSession {
  /** The worker has answered the `bind`. */
  isAccepted = false;
  readonly ended: AbortSignal;
  readonly #failed = new AbortController();
  /** A position means nothing to another type that the trigger is given later. */
  readonly #positionKey: Key;
  #checks: Changeset["checks"];
  readonly #queue = new CommitQueue<Submission, Receipt>((group) =>
    Promise.all(group.map((each) => this.#store(each)))
  );

  constructor(
    readonly offer: TypeOffer,
    readonly context: TriggerContext,
    readonly lease: Lease,
    readonly onStored: () => void,
  ) {
    this.ended = AbortSignal.any([context.signal, offer.withdrawn.signal, lease.lost, this.#failed.signal]);
    this.#positionKey = [...context.key, "position", offer.name];
  }

  /** Resolves once it has ended and its events are answered, and throws if it failed. */
  async run(binding: string, options: Fields): Promise<void> {
    const { connection, name } = this.offer, { flow, step } = this.context;
    const position = await this.#fence().catch((error) => this.#failed.abort(error));
    if (!this.ended.aborted) {
      const bind = { type: "bind", binding, trigger_type: name, flow, trigger: step.id, options, position };
      connection.request(bind, this.ended).then(
        (answer) => answer.type === "ok" ? this.isAccepted = true : this.fail(answer.text("message")),
      ).catch((error) => this.ended.aborted || this.fail(messageOf(error)));
      while (await rest(systemClock, BIND_TIMEOUT, this.ended)) {
        if (!this.isAccepted) this.fail(`it did not answer the "bind" within ${BIND_TIMEOUT / 1000} seconds`);
      }
      connection.send({ type: "unbind", binding });
    }
    await this.#queue.idle();
    this.#failed.signal.throwIfAborted();
  }

  fail(message: string): void {
    this.#failed.abort(new SoharaError(`${this.offer.connection.id}: ${message}`));
  }

  async submit(message: ReceivedMessage): Promise<{ event: string; repeat: boolean }> {
    const records = recordsIn(message), position = message.optional.value("position") ?? null;
    const { hops, trace } = causeIn(message);
    this.offer.checkRecords(records);
    const event: Submission = {
      records,
      metadata: message.optional.fields("metadata"),
      hops,
      ...traceHeadersOf(trace),
      idempotencyKey: keyIn(message),
      checks: this.#checks,
      writes: position === null ? undefined : [{ key: this.#positionKey, value: encodeValue(position) }],
    };
    if (!this.#checks) throw new Refusal("unbound", "the binding has not begun");
    let storing;
    try {
      storing = this.#queue.add(event, message.bytes);
    } catch (error) {
      throw this.#refused(event, error);
    }
    const { id, isRepeat } = await storing;
    return { event: id, repeat: isRepeat };
  }

  /** Gives the stored position. */
  async #fence(): Promise<Value | undefined> {
    const { store, key } = this.context, fence = [...key, "fence"];
    const { version } = await store.commit({ lease: this.lease, writes: [{ key: fence, value: new Uint8Array() }] });
    const entry = await store.get(this.#positionKey);
    this.#checks = [{ key: fence, version }];
    return entry && decodeValue(entry.value);
  }

  async #store({ request: event, resolve, reject }: Queued<Submission, Receipt>): Promise<void> {
    if (this.ended.aborted) return reject(new Refusal("unbound", "the binding has ended"));
    try {
      resolve(await this.context.submit(event));
      this.onStored();
    } catch (error) {
      reject(this.#refused(event, error));
    }
  }

  /** Ends the session if it must, and gives the error for the worker. */
  #refused(event: Submission, error: unknown): unknown {
    const isFenced = error instanceof ConflictError;
    const reason = isFenced ? new Refusal("unbound", "the trigger has been bound elsewhere") : error;
    if (isFenced || (event.writes && error instanceof Refusal)) this.#failed.abort(reason);
    return reason;
  }
}
