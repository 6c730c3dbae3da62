import type { StreamConfig } from "@nats-io/jetstream";
import { createInbox, headers as newHeaders, type Msg, PermissionViolationError } from "@nats-io/transport-node";
import { unlessAborted } from "../../util/abort.ts";
import { messageOf, RecordError, SoharaError } from "../../util/errors.ts";
import type { BrokerContext, BrokerProducer, OutgoingMessage } from "../../contracts/broker.ts";
import { NatsLink, reasonOf, TIMEOUT, whereIs } from "./connection.ts";
import { covers, type NatsTarget, problemOf } from "./options.ts";

/** How many messages, and how many of their bytes, may await their confirmation. */
const WINDOW = 4096, WINDOW_BYTES = 16 << 20;
/** How long a subject counts as plain before the server is asked again, in milliseconds. */
const STREAMS_LAST = 1000;
const NO_RESPONDERS = 503;

type Refusals = Map<number, RecordError>;

/** The messages that a stream has yet to confirm, by index, and what takes the answers. */
interface Unconfirmed {
  messages: Map<number, OutgoingMessage>;
  settle(index: number, refusal?: RecordError): void;
}

/** A message for a stream carries its id and awaits the stream's answer. Any other only has to reach the server. */
export class NatsProducer implements BrokerProducer {
  readonly #options: NatsTarget;
  readonly #context: BrokerContext;
  readonly #inbox = createInbox();
  #link?: NatsLink;
  /** A stream that goes stays in here, so that its subjects don't turn into plain ones. */
  readonly #streams = new Map<string, StreamConfig>();
  #listedAt = -Infinity;
  #hasWarned = false;
  #unconfirmed?: Unconfirmed;

  constructor(options: NatsTarget, context: BrokerContext) {
    this.#options = options;
    this.#context = context;
  }

  async send(messages: readonly OutgoingMessage[], signal: AbortSignal): Promise<Refusals> {
    const refusals: Refusals = new Map();
    try {
      const link = await this.#connect(signal), stops = [signal, link.lost];
      const routes = await unlessAborted(this.#routesOf(link, messages), stops);
      for (let start = 0, end = 0; start < messages.length; start = end) {
        for (let size = 0; end < messages.length && end - start < WINDOW && size < WINDOW_BYTES; end++) {
          size += messages[end].body?.length ?? 0;
        }
        const sending = this.#publish(link, messages, [start, end], routes, refusals);
        await unlessAborted(sending, [...stops, AbortSignal.timeout(TIMEOUT)]);
      }
      return refusals;
    } catch (cause) {
      await this.close();
      signal.throwIfAborted();
      const { stream } = this.#options, target = `${stream ? `the stream ${stream} of ` : ""}${whereIs(this.#options)}`;
      const message = cause instanceof SoharaError ? cause.message : `can't publish to ${target}: ${reasonOf(cause)}`;
      throw new RecordError(message, { cause, class: "io", outage: true, affectsAll: true });
    }
  }

  async #connect(signal: AbortSignal): Promise<NatsLink> {
    if (this.#link && !this.#link.lost.aborted) return this.#link;
    const link = this.#link = await NatsLink.open(this.#options, signal);
    link.client.subscribe(`${this.#inbox}.*`, {
      callback: (error, reply) => error ? link.fail(error) : this.#confirm(reply),
    });
    this.#watchPermissions(link);
    return link;
  }

  /** For each subject: whether a stream captures it, or why it is refused. */
  async #routesOf(link: NatsLink, messages: readonly OutgoingMessage[]): Promise<Map<string, boolean | RecordError>> {
    const subjects = [...new Set(messages.map(({ topic }) => topic))], { stream, jetstream } = this.#options;
    const isCaptured = (subject: string) =>
      this.#streams.values().some(({ subjects, no_ack }) => !no_ack && subjects?.some((each) => covers(each, subject)));
    if (this.#context.clock.now() > this.#listedAt + STREAMS_LAST && !subjects.every(isCaptured)) {
      for (const config of await link.streamsFor(this.#options)) this.#streams.set(config.name, config);
      this.#listedAt = this.#context.clock.now();
    }
    return new Map(subjects.map((subject): [string, boolean | RecordError] => {
      const refuse = (why: string) =>
        new RecordError(`can't publish to ${JSON.stringify(subject.slice(0, 200))}: ${why}`);
      const problem = problemOf(subject);
      if (problem) return [subject, refuse(problem)];
      if (isCaptured(subject)) return [subject, true];
      const none = stream
        ? `the stream ${stream} has only ${this.#streams.get(stream)?.subjects?.join(", ")}`
        : "no stream captures it";
      if (stream || jetstream) return [subject, refuse(none)];
      if (jetstream === undefined) this.#warnOfNoStream(subject);
      return [subject, false];
    }));
  }

  #warnOfNoStream(subject: string): void {
    if (this.#hasWarned) return;
    this.#hasWarned = true;
    this.#context.log(
      "warn",
      `no stream captures ${subject}, so its messages are lost if nobody listens. Set \`jetstream: false\` if that is meant`,
    );
  }

  async #publish(
    { client }: NatsLink,
    messages: readonly OutgoingMessage[],
    [start, end]: [number, number],
    routes: Map<string, boolean | RecordError>,
    refusals: Refusals,
  ): Promise<void> {
    const { promise: confirmed, resolve } = Promise.withResolvers<void>(), open = new Map<number, OutgoingMessage>();
    const settle = (index: number, refusal?: RecordError) => {
      if (open.delete(index) && refusal) refusals.set(index, refusal);
      if (open.size === 0) resolve();
    };
    this.#unconfirmed = { messages: open, settle };
    const plain: number[] = [];
    for (let index = start; index < end; index++) {
      const message = messages[index], route = routes.get(message.topic)!;
      try {
        if (route instanceof RecordError) throw route;
        const reply = route ? `${this.#inbox}.${index}` : undefined;
        client.publish(message.topic, message.body ?? undefined, { reply, headers: headersOf(message, route) });
        open.set(index, message);
        if (!route) plain.push(index);
      } catch (error) {
        if (client.isClosed()) throw error;
        refusals.set(index, error instanceof RecordError ? error : unsendable(error, client.info?.max_payload));
      }
    }
    if (plain.length > 0) {
      await client.flush();
      // The server's complaints came before its answer, but the client passes them on a little later.
      await new Promise((resolve) => setTimeout(resolve));
      for (const index of plain) settle(index);
    }
    if (open.size > 0) await confirmed;
  }

  #confirm(reply: Msg): void {
    const index = Number(reply.subject.slice(this.#inbox.length + 1)),
      subject = this.#unconfirmed?.messages.get(index)?.topic;
    if (!subject) return;
    if (reply.data.length === 0 && reply.headers?.code === NO_RESPONDERS) {
      return this.#link?.fail(
        new Error(`no stream answers for ${subject}. Check that it is there, and that most of its servers are up`),
      );
    }
    const { error, stream, seq } = answerIn(reply);
    if (error) {
      const message = `the stream ${stream} did not take a message for ${subject}: ${error.description}`;
      // With 503 the stream is full or has no leader. Otherwise it is the message that does not fit.
      this.#unconfirmed!.settle(
        index,
        new RecordError(message, error.code === 503 ? { class: "io", outage: true } : {}),
      );
    } else if (stream && seq !== undefined) this.#unconfirmed!.settle(index);
  }

  /** The server drops such a message, and only says which subject it was for. */
  async #watchPermissions({ client }: NatsLink): Promise<void> {
    for await (const status of client.status()) {
      if (status.type !== "error" || !(status.error instanceof PermissionViolationError)) continue;
      const { subject } = status.error, unconfirmed = this.#unconfirmed;
      const refusal = new RecordError(`the user may not publish to ${subject}. Check its permissions`, { class: "io" });
      for (const [index, { topic }] of unconfirmed?.messages ?? []) {
        if (topic === subject) unconfirmed!.settle(index, refusal);
      }
    }
  }

  async close(): Promise<void> {
    const link = this.#link;
    this.#link = this.#unconfirmed = undefined;
    await link?.close();
  }
}

function headersOf({ headers, id }: OutgoingMessage, isForStream: boolean): Msg["headers"] {
  if (!headers && !isForStream) return undefined;
  const all = newHeaders();
  for (const name in headers) all.append(name, headers[name]);
  if (isForStream && !headers?.["Nats-Msg-Id"]) all.append("Nats-Msg-Id", id);
  return all;
}

/** A subscriber to the subject may answer too, and with anything. */
function answerIn(reply: Msg): { stream?: string; seq?: number; error?: { code: number; description: string } } {
  try {
    const answer = JSON.parse(reply.string());
    return typeof answer.stream === "string" ? answer : {};
  } catch {
    return {};
  }
}

function unsendable(error: unknown, most: number | undefined): RecordError {
  if (!messageOf(error).includes("max_payload")) {
    return new RecordError(`NATS can't carry this message: ${messageOf(error)}`);
  }
  return new RecordError(
    `the message has more than the ${most} bytes that NATS takes. Send less, or raise its max_payload`,
  );
}
