// One definition gives a broker's trigger, source and sink. A server loads every definition at its start, so all that
// reads or writes is imported when it is first used.

import type { BrokerAdapter, BrokerTls, Sharing } from "../../contracts/broker.ts";
import type { Checked, OptionFields, Template } from "../../contracts/options.ts";
import type { StepType } from "../../contracts/step_type.ts";
import type { TriggerType } from "../../contracts/trigger.ts";
import {
  CONNECTION_OPTIONS,
  type ConnectionOptions,
  GROUP_OPTIONS,
  KEYED_READING_OPTIONS,
  KEYED_WRITING_OPTIONS,
  type MessageReadOptions,
  type MessageWriteOptions,
  READING_OPTIONS,
  withCertificates,
  WRITING_OPTIONS,
} from "./options.ts";

type AdapterOptions<F extends OptionFields> = Checked<F> & { tls?: BrokerTls };

interface Direction<F extends OptionFields, Options> {
  options: F;
  /** The options of an example, such as `topic: orders`, in YAML's flow style without the braces. */
  example: string;
  /** What else its users must know, in Markdown. */
  details?: string;
  /** Rules between options. It throws a `SoharaError` that names the fix. */
  check?(options: Options): void;
}

export interface BrokerDefinition<C extends OptionFields, R extends OptionFields, W extends OptionFields> {
  type: string;
  /** Complete "the messages of …", as "a Kafka topic" does. */
  place: string;
  /** Its line of `BROKERS`. */
  load(): Promise<{ default: NoInfer<BrokerAdapter<AdapterOptions<C & R>, AdapterOptions<C & W>>> }>;
  /** Its messages have keys, so it has the options `key_field`, `key`, `tombstone` and `timestamp`. */
  hasKeys?: boolean;
  /** Its headers hold any value, and not only text. */
  hasTypedHeaders?: boolean;
  /** The options of both directions. */
  connection: C;
  reading: Direction<R, Checked<C & R> & MessageReadOptions> & {
    /** See `BrokerSubscription` for these three. The group is added to the first two. */
    description(options: Checked<C & R>): string;
    identity(options: Checked<C & R>): string;
    sharing(options: Checked<C & R>): Sharing;
    /** For a queue, which has no `group` and no `start`: whether a run takes the messages that it has read. */
    drains?(options: Checked<C & R>): boolean;
    /** The default is 1. */
    topicCount?(options: Checked<C & R>): number;
    /** The broker keeps no messages, so there is no end at which a run could stop. */
    isEndless?(options: Checked<C & R>): boolean;
  };
  writing: Direction<W, Checked<C & W> & MessageWriteOptions> & {
    /** The option that gives each message's `topic`, and its value. Only a template that reads nothing may be empty. */
    topic(options: Checked<C & W>): [option: string, template: Template];
  };
}

export interface BrokerTypes {
  trigger: TriggerType;
  source: StepType;
  sink: StepType;
}

const WORKER = { name: "broker", summary: "Reads message brokers." };
const MANUAL = "[Brokers](brokers.md) says how bodies are read, what `meta()` has, and what is guaranteed.";

export function defineBroker<C extends OptionFields, R extends OptionFields, W extends OptionFields>(
  definition: BrokerDefinition<C, R, W>,
): BrokerTypes {
  type Reading = Checked<C & R> & ConnectionOptions & MessageReadOptions;
  type Writing = Checked<C & W> & ConnectionOptions & MessageWriteOptions;
  const { type, place, hasKeys, hasTypedHeaders, connection, reading, writing } = definition;
  const optionsWith = (own: OptionFields, keyed: OptionFields, shared: OptionFields) => ({
    ...{ ...connection, ...own, ...CONNECTION_OPTIONS },
    ...{ ...hasKeys && keyed, ...shared },
  });
  const adapter = async () => (await definition.load()).default as BrokerAdapter<object, object>;
  const ownOptions = { ...reading.options, ...!reading.drains && GROUP_OPTIONS };
  const readingOptions = optionsWith(ownOptions, KEYED_READING_OPTIONS, READING_OPTIONS);
  const checkReading = (options: object) => reading.check?.(options as Reading);
  const describe = (options: Reading) =>
    reading.description(options) + (options.group ? `, group ${options.group}` : "");

  const trigger: TriggerType = {
    type,
    worker: WORKER,
    summary: `Fires on each message of ${place}.`,
    details: [reading.details, MANUAL].join(" ").trim(),
    example: `{ type: ${type}, ${reading.example} }`,
    options: readingOptions,
    payload: { description: "The message's body." },
    spreads: true,
    check: checkReading,
    consumes(given, { flow, step }) {
      const options = given as Reading, { group = ownGroup(flow, step.id), start = "earliest" } = options;
      return {
        description: describe(options),
        // A queue has no groups, so its trigger keeps its place under any id.
        identity: JSON.stringify([type, reading.identity(options), reading.drains ? null : group]),
        group,
        sharing: reading.sharing(options),
        topicCount: reading.topicCount?.(options) ?? 1,
        keyField: options.key_field,
        concurrency: options.concurrency,
        orderBy: options.order_by,
        consume: async (host) => (await adapter()).consume(withCertificates(options), { ...host, group, start }),
        monitor: async (context) => (await adapter()).monitor(withCertificates(options), { ...context, group, start }),
        decoder: async (context) => new (await import("./decoder.ts")).BrokerDecoder(options, context),
      };
    },
    bind: (options) => ({ describe: () => describe(options as Reading) }),
  };

  const source: StepType = {
    kind: "source",
    type,
    summary: `Gives the messages of ${place}.`,
    details: `Under \`serve\` it is the \`${type}\` trigger. Under \`run\` it reads up to the present end and stops. ` +
      (reading.drains ? "" : "With `group` those messages count as taken once the run has succeeded. ") + MANUAL,
    example: `{ kind: source, type: ${type}, ${reading.example} }`,
    options: readingOptions,
    asTrigger: "served",
    keepsBookmark: (options) => options.group !== undefined || !!reading.drains?.(options as Reading),
    check: checkReading,
    async create(given, context) {
      const options = given as Reading, { BrokerSource } = await import("./source.ts");
      return new BrokerSource(options, context, {
        group: reading.drains?.(options) ? ownGroup(context.plan.name, context.step.id) : options.group,
        isEndless: reading.isEndless?.(options) ?? false,
        consume: async (host) => (await adapter()).consume(withCertificates(options), host),
      });
    },
  };

  const sink: StepType = {
    kind: "sink",
    type,
    summary: `Sends each record to ${place}.`,
    details: [writing.details, "It waits for the broker's confirmation. See [Brokers](brokers.md#writing)."].join(" ")
      .trim(),
    example: `{ kind: sink, type: ${type}, ${writing.example} }`,
    options: optionsWith(writing.options, KEYED_WRITING_OPTIONS, WRITING_OPTIONS),
    isStateless: true,
    check: (options) => writing.check?.(options as Writing),
    async create(given, context) {
      const options = { ...given as Writing, keepsTombstones: hasKeys && !(given as Writing).tombstone };
      const [{ MessageEncoder }, { BrokerSink }] = await Promise.all([import("./encoder.ts"), import("./sink.ts")]);
      const encoder = await MessageEncoder.create({ ...options, hasTypedHeaders }, writing.topic(options), context);
      return new BrokerSink(encoder, context, async (own) => (await adapter()).produce(withCertificates(options), own));
    },
  };
  return { trigger, source, sink };
}

/** Every broker takes such a name, and no two triggers get the same. */
function ownGroup(flow: string, trigger: string): string {
  const plain = (name: string) => name.replace(/[^a-z\d-]/giu, (other) => `_${other.codePointAt(0)!.toString(16)}_`);
  return `sohara-${plain(flow)}___${plain(trigger)}`;
}
