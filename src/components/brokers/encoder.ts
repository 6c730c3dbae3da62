import type { OutgoingMessage } from "../../contracts/broker.ts";
import type { StepContext } from "../../contracts/context.ts";
import type { Expression, Template } from "../../contracts/options.ts";
import type { Output, Report } from "../../contracts/output.ts";
import { timeOrderedSources } from "../../contracts/plan.ts";
import type { Batch } from "../../data/batch.ts";
import type { Provenance } from "../../data/lineage.ts";
import type { Fields, Value } from "../../data/value.ts";
import { compile, type Compiled } from "../../expr/compile.ts";
import { asText } from "../../expr/convert.ts";
import { naming } from "../../expr/naming.ts";
import { type CompiledTemplate, compileTemplate } from "../../expr/template.ts";
import { readTime } from "../../expr/time/read.ts";
import { messageIds } from "../../messaging/delivery_id.ts";
import { type Cause, causedBy, isTelemetry } from "../../messaging/event.ts";
import { traceHeadersOf } from "../../messaging/trace_context.ts";
import { RecordError } from "../../util/errors.ts";
import { type BodyWriter, bodyWriter } from "./body_writer.ts";
import type { MessageWriteOptions } from "./options.ts";
import { HOPS_HEADER, sentKey } from "./provenance.ts";

type MessageHeaders = OutgoingMessage["headers"];

/** A record's message, and its row. */
export interface RowMessage extends OutgoingMessage {
  row: number;
}

type EncoderOptions = MessageWriteOptions & {
  hasTypedHeaders?: boolean;
  properties?: Record<string, Template | undefined>;
};

/** Headers that are passed on from another message must not give this one the other's id, conditions, hops or trace. */
const NOT_COPIED = /^nats-(msg-id$|expected-|rollup$)/i;
const OWN_HEADERS = /^sohara-(hops|id)$/i, TRACE_HEADERS = /^trace(parent|state)$/i;

/** Makes a message of each record. */
export class MessageEncoder {
  readonly #topic: CompiledTemplate;
  readonly #key?: Compiled;
  readonly #tombstone?: Compiled;
  readonly #timestamp?: Compiled;
  /** The sources whose messages hand on their times. */
  readonly #timed: Set<string>;
  readonly #headers?: Compiled | Map<string, Compiled>;
  readonly #properties: [string, Compiled][];
  readonly #asHeader: (value: Value) => Value;

  private constructor(
    { key, tombstone, timestamp, headers, properties = {}, hasTypedHeaders }: EncoderOptions,
    readonly topic: [option: string, template: Template],
    readonly bodies: BodyWriter,
    readonly context: StepContext,
  ) {
    const compiled = (given: Expression | Template) =>
      "parts" in given ? compileTemplate(given, context.scope).typed : compile(given, context.scope);
    this.#topic = compileTemplate(topic[1], context.scope);
    this.#key = key && compiled(key);
    this.#tombstone = tombstone && compiled(tombstone);
    this.#timestamp = timestamp && compiled(timestamp);
    this.#timed = timeOrderedSources(context.plan);
    this.#headers = headers instanceof Map
      ? new Map(Array.from(headers, ([name, template]) => [name, compiled(template)]))
      : headers && compiled(headers);
    this.#properties = Object.entries(properties).flatMap(([name, given]) => given ? [[name, compiled(given)]] : []);
    this.#asHeader = hasTypedHeaders ? (value) => value : asText;
  }

  static async create(
    options: EncoderOptions,
    topic: MessageEncoder["topic"],
    context: StepContext,
  ): Promise<MessageEncoder> {
    return new MessageEncoder(options, topic, await bodyWriter(options), context);
  }

  /** A record that can't be sent is reported. If that ends the run, no later one gets a message. */
  async encode(batch: Batch, from: string, out: Output): Promise<RowMessage[]> {
    const { context } = this, failures = new Map<number, RecordError>(), messages: RowMessage[] = [];
    const report: Report = { ...out, fail: (_, row, error) => failures.getOrInsert(row, error) };
    const tombstones = new Set(this.#tombstone?.partition(batch, report).matched.rows);
    const withBodies = tombstones.size > 0 ? batch.where((row) => !tombstones.has(row)) : batch;
    const bodyOf = await this.bodies.bind(withBodies, report);
    const { constant } = this.#topic, topicOf = naming(this.#topic, this.topic[0], batch, out);
    const keyOf = this.#key?.bind(batch, out), headersOf = this.#bindHeaders(batch, out);
    const propertiesOf = this.#bindProperties(batch, out);
    const idOf = messageIds(batch, from, context), originOf = batch.lineage.withoutMetadata ?? batch.lineage;
    const timeOf = this.#bindTime(batch, out);
    for (const row of batch.rows) {
      try {
        if (failures.size > 0 && failures.has(row)) throw failures.get(row);
        const provenance = originOf(row), key = keyOf?.(row) ?? null;
        messages.push({
          row,
          topic: constant ?? topicOf(row),
          key: key === null ? undefined : sentKey(asText(key)),
          body: tombstones.size > 0 && tombstones.has(row) ? null : bodyOf(row),
          time: timeOf(row, provenance),
          headers: headersOf(row, causedBy(provenance, context.host)),
          properties: propertiesOf?.(row),
          id: idOf(row, provenance),
        });
      } catch (error) {
        if (!(error instanceof RecordError)) throw error;
        out.fail(batch, row, error);
        if (out.isStrict) break;
      }
    }
    return messages;
  }

  #bindProperties(batch: Batch, report: Report): ((row: number) => Fields) | undefined {
    if (this.#properties.length === 0) return undefined;
    const bound = this.#properties.map(([name, value]) => [name, value.bind(batch, report)] as const);
    return (row) =>
      new Map(bound.map(([name, valueOf]) => [name, valueOf(row)] as const).filter(([, value]) => value !== null));
  }

  /** A topic may refuse a time in the future, so one that is only handed on is at most now. */
  #bindTime(batch: Batch, report: Report): (row: number, provenance: Provenance) => number | undefined {
    const givenOf = this.#timestamp?.bind(batch, report), now = Math.floor(this.context.host.clock.now());
    return (row, { source, timestamp }) => {
      const given = givenOf?.(row) ?? null;
      if (given !== null) return millisecondsOf(given);
      return timestamp >= 0 && timestamp <= now && this.#timed.has(source) ? Math.floor(timestamp) : undefined;
    };
  }

  #bindHeaders(batch: Batch, report: Report): (row: number, cause: Cause) => MessageHeaders {
    const headers = this.#headers, asHeader = this.#asHeader;
    if (headers instanceof Map) {
      const bound = Array.from(headers, ([name, value]) => [name, value.bind(batch, report)] as const);
      return (row, cause) => headersWith(bound.map(([name, valueOf]) => [name, valueOf(row)]), cause, asHeader);
    }
    const objectOf = headers?.bind(batch, report);
    if (objectOf) return (row, cause) => headersWith(entriesOf(objectOf(row)), cause, asHeader);
    let last: Cause = {}, shared: MessageHeaders;
    return (_, cause) => {
      if (cause.hops !== last.hops || cause.trace !== last.trace) shared = headersWith([], last = cause, asHeader);
      return shared;
    };
  }
}

function millisecondsOf(value: Value): number {
  const { seconds, nanos } = readTime(value);
  if (seconds < 0) throw new RecordError("`timestamp` must not be before 1970");
  return 1000 * seconds + Math.floor(nanos / 1e6);
}

function entriesOf(headers: Value): Iterable<[string, Value]> {
  if (headers === null) return [];
  if (headers instanceof Map) return [...headers].filter(([name]) => !NOT_COPIED.test(name));
  throw new RecordError("`headers` must give an object, or be a mapping of names to templates");
}

/** A header whose value is `null` is left out. */
function headersWith(
  given: Iterable<[string, Value]>,
  cause: Cause,
  asHeader: (value: Value) => Value,
): MessageHeaders {
  const { traceparent, tracestate } = traceHeadersOf(isTelemetry(cause) ? undefined : cause.trace);
  const entries: [string, Value][] = [];
  for (const [name, value] of given) {
    const isReplaced = OWN_HEADERS.test(name) || (traceparent !== undefined && TRACE_HEADERS.test(name));
    if (value !== null && !isReplaced) entries.push([name, asHeader(value)]);
  }
  if (cause.hops) entries.push([HOPS_HEADER, String(cause.hops)]);
  if (traceparent) entries.push(["traceparent", traceparent]);
  if (tracestate) entries.push(["tracestate", tracestate]);
  return entries.length > 0 ? Object.fromEntries(entries) as MessageHeaders : undefined;
}
