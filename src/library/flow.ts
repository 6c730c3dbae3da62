import type { Batch } from "../data/batch.ts";
import { SoharaError, UsageError } from "../util/errors.ts";
import type { Outcome } from "../contracts/outcome.ts";
import { partOf, type Plan } from "../contracts/plan.ts";
import type { Registry } from "../contracts/registry.ts";
import type { Awaitable, Step } from "../contracts/step.ts";
import type { StepType } from "../contracts/step_type.ts";
import type { TriggerType } from "../contracts/trigger.ts";
import { toPlain } from "../data/value.ts";
import { STDIN, STDOUT } from "../flow/edges.ts";
import type { ServingOptions } from "../flow/loader.ts";
import { checkFlow, type FlowOptions as LoaderOptions, loadFlow, type Problem } from "../flow/mod.ts";
import { builtInRegistry } from "../runtime/registry.ts";
import { type RunOptions as PlanRunOptions, runPlan } from "../runtime/run.ts";
import { InputBatcher } from "./input_batcher.ts";
import { eachPlain, type PlainRecord } from "./plain.ts";
import { givenLineage, sourceOf, withStandIns } from "./stand_ins.ts";

export interface FlowOptions extends Omit<LoaderOptions, "registry" | "vars" | "ends" | keyof ServingOptions> {
  /** Values for the flow's vars. */
  vars?: Record<string, unknown>;
  /** Step types of your own, beside the built-in ones. */
  steps?: StepType[];
  /** Likewise for triggers. Outside `serve`, the input stands in for them. */
  triggers?: TriggerType[];
}

export type RunOptions = Omit<PlanRunOptions, "registry">;

/** The counts of a run that succeeded. */
export interface Summary extends Pick<Outcome, "read" | "written" | "failed" | "milliseconds" | "steps"> {
  /** The records of each `collect` sink. */
  collected: Map<string, PlainRecord[]>;
}

export interface FlowStream<In, Out> extends TransformStream<In, Out> {
  /** Settles when the run has ended. */
  summary: Promise<Summary>;
}

/** A run failed. `outcome` has its counts up to then. */
export class RunError extends SoharaError {
  override name = "RunError";

  constructor(readonly outcome: Outcome) {
    super(outcome.error!.message, { cause: outcome.error!.cause ?? outcome.error });
  }
}

/** A checked flow. It can be run any number of times, also at once; each run starts with fresh state. */
export class Flow {
  readonly #registry: Registry;

  private constructor(readonly plan: Plan, readonly warnings: Problem[], steps?: StepType[]) {
    this.#registry = registryWith(steps);
  }

  /** Reads a flow file. It throws a `FlowError` with every problem found. */
  static async load(file: string, options: FlowOptions = {}): Promise<Flow> {
    const { plan, warnings } = await loadFlow(file, loaderOptions(options));
    return new Flow(plan, warnings, options.steps);
  }

  /** Takes what a flow file would hold, as an object or as YAML text. */
  static async from(definition: object | string, options: FlowOptions = {}): Promise<Flow> {
    const { plan, warnings } = await checkFlow(definition, loaderOptions(options));
    return new Flow(plan, warnings, options.steps);
  }

  /** `input` takes the place of the flow's source. `records` is what the command would have written to stdout. */
  async run<Out = PlainRecord>(
    input?: Iterable<unknown> | AsyncIterable<unknown>,
    options: RunOptions = {},
  ): Promise<Summary & { records: Out[] }> {
    if (input !== undefined && !isIterableObject(input)) {
      throw new UsageError("a flow's input is an array or another iterable of records; write [record] for one");
    }
    const records: Out[] = [];
    const inbox = input && new InputBatcher();
    inbox?.fill(input!);
    const summary = await this.#execute(
      inbox,
      (batch) => eachPlain(batch, (record) => records.push(record as Out)),
      options,
    );
    return { ...summary, records };
  }

  /** Starts a run that reads what is written to the stream. A slow reader holds back the writer. */
  stream<In = unknown, Out = PlainRecord>(options: RunOptions = {}): FlowStream<In, Out> {
    const inbox = new InputBatcher();
    const stopper = new AbortController();
    const signal = AbortSignal.any([stopper.signal, ...options.signal ? [options.signal] : []]);
    let entrance!: WritableStreamDefaultController, exit!: ReadableStreamDefaultController<Out>;
    let wake = () => {};

    const readable = new ReadableStream<Out>({
      start: (controller) => void (exit = controller),
      pull: () => wake(),
      cancel: (reason) => stopper.abort(reason),
    });
    const deliver = async (batch: Batch) => {
      eachPlain(batch, (record) => exit.enqueue(record as Out));
      if (exit.desiredSize! <= 0) await new Promise<void>((resolve) => wake = resolve);
    };
    const summary = this.#execute(inbox, deliver, { ...options, signal });
    const writable = new WritableStream<In>({
      start(controller) {
        entrance = controller;
        // The `abort` hook would wait for a write that is being held back.
        controller.signal.addEventListener("abort", () => stopper.abort(controller.signal.reason));
      },
      write: (record) => inbox.push(record),
      close: () => inbox.close(),
    });
    summary.then(() => {
      entrance.error(new UsageError("the flow has ended, and takes no more records"));
      exit.close();
    }).catch((error) => {
      entrance.error(error);
      exit.error(error);
    });
    return { readable, writable, summary };
  }

  async #execute(
    inbox: InputBatcher | undefined,
    deliver: (batch: Batch) => Awaitable<void>,
    options: RunOptions,
  ): Promise<Summary> {
    try {
      const standIns = new Map<string, Step>([[STDOUT, { process: deliver }]]);
      if (inbox) {
        const id = inputOf(partOf(this.plan));
        standIns.set(id, sourceOf(batchesOf(inbox, id)));
      } else if (this.plan.steps.some(({ id, options }) => id === STDIN && String(options.path) === "-")) {
        throw new UsageError("the flow has no source, so it needs records: flow.run(records)");
      }
      const registry = this.#registry;
      const outcome = await runPlan(withStandIns(this.plan, registry, standIns), { ...options, registry });
      if (outcome.status === "interrupted") throw options.signal!.reason;
      if (outcome.status === "failed") throw new RunError(outcome);
      const { read, written, failed, milliseconds, steps } = outcome;
      const collected = new Map(
        Array.from(outcome.collected, ([id, values]) => [id, toPlain(values) as PlainRecord[]]),
      );
      return { read, written, failed, milliseconds, steps, collected };
    } finally {
      inbox?.close();
    }
  }
}

export function registryWith(steps: StepType[] = [], triggers: TriggerType[] = []): Registry {
  const registry = builtInRegistry();
  for (const step of steps) registry.register(step);
  for (const trigger of triggers) registry.registerTrigger(trigger);
  return registry;
}

function loaderOptions({ steps, triggers, vars = {}, ...options }: FlowOptions): LoaderOptions {
  return { ...options, isRun: true, registry: registryWith(steps, triggers), vars: new Map(Object.entries(vars)) };
}

/** The source that gives a flow its input, as opposed to a table that it looks things up in. */
function inputOf({ steps, edges }: Plan): string {
  const ids = steps.filter(({ kind }) => kind === "source").map(({ id }) => id)
    .filter((id) => edges.some(({ from, role }) => from === id && role === "main"));
  if (ids.length === 1) return ids[0];
  throw new UsageError(`records can take the place of one source, but the flow has several: ${ids.join(", ")}`);
}

function isIterableObject(input: unknown): boolean {
  return typeof input === "object" && input !== null && (Symbol.iterator in input || Symbol.asyncIterator in input);
}

async function* batchesOf(inbox: InputBatcher, source: string): AsyncGenerator<Batch> {
  let count = 0;
  for await (const records of inbox.batches()) {
    yield records.batch(givenLineage(source, count));
    count += records.size;
  }
}
