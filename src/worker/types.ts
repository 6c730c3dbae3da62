// What users of the client see. It imports nothing, so that its declarations stand alone.

/** Records have the shape that their schema gives them, which a type argument can state. */
// deno-lint-ignore no-explicit-any
export type Data = any;
export type JsonSchema = boolean | { [keyword: string]: unknown };

export interface ConnectOptions {
  /** Copies of one service share a name. */
  name: string;
  /** The server's admin address. By default `SOHARA_WORKER_URL`, or else `ws://127.0.0.1:9528`. */
  url?: string;
  /** By default `SOHARA_WORKER_TOKEN`, or else the one in the data folder: `SOHARA_DATA`, or else `.sohara`. */
  token?: string;
  /** No function blocks the event loop for seconds, so the server may drop a frozen worker in the middle of a call. */
  responsive?: boolean;
  /** Is told of connections that are made and lost, and of errors that nobody awaits. By default they go to stderr. */
  log?(message: string): void;
}

export interface FunctionOptions {
  description?: string;
  /** A record that does not fit is not sent. */
  input?: JsonSchema;
  /** A result that does not fit fails its record. */
  output?: JsonSchema;
  /** The most records in a call. */
  batch?: number;
  /** The most calls at once. */
  concurrency?: number;
}

export interface Trace {
  traceparent: string;
  tracestate?: string;
}

export interface RecordContext {
  /** The same whenever this record is sent again. */
  key: string;
  trace?: Trace;
  /** Aborts when the result is no longer wanted. */
  signal: AbortSignal;
}

export interface BatchContext {
  keys: string[];
  traces?: (Trace | null)[];
  signal: AbortSignal;
}

/** Its result replaces the record. `null` filters it, an array gives several, and a throw or `undefined` fails it. */
export type RecordHandler<Input = Data> = (record: Input, context: RecordContext) => unknown;

/** Gives one result for each record, in their order. An `Error` among them fails its record, and a throw fails all. */
export type BatchHandler<Input = Data> = (
  records: Input[],
  context: BatchContext,
) => readonly unknown[] | Promise<readonly unknown[]>;

export interface TriggerTypeOptions {
  description?: string;
  options?: JsonSchema;
  payload?: JsonSchema;
}

/** One trigger of a flow, for as long as this worker is to fire it. */
export interface TriggerBinding<Options = Data> {
  flow: string;
  trigger: string;
  options: Options;
  /** That of the last stored event, after which to go on. */
  position?: Data;
  /** Aborts when the binding ends. */
  signal: AbortSignal;
  /** Resolves once the event is durable. Without a `position`, it is sent again under its key until it is. */
  submit(records: unknown, options?: SubmitOptions): Promise<{ event: string; repeat: boolean }>;
  /** Has the trigger shown as failed and bound anew, as a throw from the handler does. */
  fail(error: unknown): void;
}

export interface SubmitOptions {
  /** For a day, a further event with this key is not stored. */
  key?: string;
  position?: unknown;
  metadata?: Record<string, unknown>;
}

export type BindHandler<Options = Data> = (binding: TriggerBinding<Options>) => unknown;

export interface WriteOptions {
  /** Milliseconds until the entry expires. */
  ttl?: number;
  /** Nothing is written unless the entry has this `value` or, without one, is absent. */
  expect?: { value?: unknown };
}

export interface Written {
  written: boolean;
  /** What the entry now is. */
  value?: Data;
}

export interface WorkerState {
  get(scope: string, key: string): Promise<Data>;
  list(scope: string): AsyncIterable<{ key: string; value: Data }>;
  set(scope: string, key: string, value: unknown, options?: WriteOptions): Promise<Written>;
  merge(scope: string, key: string, fields: unknown, options?: WriteOptions): Promise<Written>;
  increment(scope: string, key: string, by?: unknown, options?: WriteOptions): Promise<Written>;
  delete(scope: string, key: string, options?: Pick<WriteOptions, "expect">): Promise<Written>;
}

/** What it registers resolves once a server has accepted it, and is registered again on each new connection. */
export interface SoharaWorker {
  /** The records of a call are taken one after another. */
  function<Input = Data>(name: string, handler: RecordHandler<Input>): Promise<void>;
  function<Input = Data>(name: string, options: FunctionOptions, handler: RecordHandler<Input>): Promise<void>;
  batchFunction<Input = Data>(name: string, handler: BatchHandler<Input>): Promise<void>;
  batchFunction<Input = Data>(name: string, options: FunctionOptions, handler: BatchHandler<Input>): Promise<void>;
  removeFunction(name: string): Promise<void>;
  triggerType<Options = Data>(name: string, handler: BindHandler<Options>): Promise<void>;
  triggerType<Options = Data>(name: string, options: TriggerTypeOptions, handler: BindHandler<Options>): Promise<void>;
  /** Has a trigger, spelt as in a flow, call the function. `input` is an expression for what that gets. */
  trigger(
    name: string,
    trigger: { type: string; id?: string; [option: string]: unknown },
    options?: { input?: string },
  ): Promise<{ flow: string; state: string; detail?: string }>;
  /** Ends a trigger for good. Its id is by default its type. */
  removeTrigger(name: string, id: string): Promise<void>;
  readonly state: WorkerState;
  /** Resolves once the messages are durable. An array is several. */
  send(topic: string, records: unknown, options?: { key?: string }): Promise<{ repeat: boolean }>;
  /** Takes no more work, finishes what it has for up to `timeout` milliseconds (10,000), and disconnects. */
  close(options?: { timeout?: number }): Promise<void>;
  /** Resolves after `close`, and rejects if the server refuses the worker for good. */
  readonly closed: Promise<void>;
}
