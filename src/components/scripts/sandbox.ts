import variant from "@jitl/quickjs-singlefile-browser-release-sync";
import { Script } from "node:vm";
import {
  newQuickJSWASMModuleFromVariant,
  newVariant,
  type QuickJSContext,
  type QuickJSHandle,
} from "quickjs-emscripten-core";
import { messageOf } from "../../util/errors.ts";
import { type Cause, failureOf, type Thrown } from "./failure.ts";
import api from "./guest/api.js" with { type: "text" };
import host from "./guest/host.js" with { type: "text" };
import json from "./guest/json.js" with { type: "text" };
import main from "./guest/main.js" with { type: "text" };
import record from "./guest/record.js" with { type: "text" };
import state from "./guest/state.js" with { type: "text" };
import { type Failure, type Limits, QUANTUM, type SliceText } from "./protocol.ts";

const GUEST_MODULES: Record<string, string> = { api, host, json, record, state };

const PAGE_BYTES = 2 ** 16;
/** The interpreter's own data and stack. */
const BASE_BYTES = 8 * 2 ** 20;
/** With a larger stack, the thread's own would overflow before QuickJS notices. */
const STACK_BYTES = 256 * 2 ** 10;
/**
 * How many milliseconds after the `timeout` a quantum is terminated. It also covers loading a slice and the guest's
 * modules.
 */
const GRACE = 1000;
const LONGEST_VM_TIMEOUT = 2 ** 31 - 1;

/** QuickJS looks for interrupts only between instructions, and only `node:vm` can stop it inside a slow built-in. */
const guard = new Script("globalThis.guardedWork()");

export interface Outside {
  /** Blocks for the answer. It gives `undefined` if there is none by `deadline`. */
  ask(service: string, values: string, deadline: number): string | undefined;
  deliver(records: string, counts: string, changes: string, checkpoint: string): void;
  isClosed(): boolean;
}

/**
 * One QuickJS instance with one script in it. Once a limit has been exceeded it is spent: its memory can't be trusted,
 * so it is left to the garbage collector and not disposed of.
 */
export class Sandbox {
  #guest?: QuickJSHandle;
  #counts?: QuickJSHandle;
  #deadline = Infinity;
  #isSource = false;
  #stopped?: { cause: Cause; lost: number };

  private constructor(readonly context: QuickJSContext, readonly limits: Limits, readonly outside: Outside) {}

  static async create(limits: Limits, outside: Outside): Promise<Sandbox> {
    // QuickJS's own limit misses most allocations. So all the allowed memory is reserved at the start, and any growth
    // means that the limit was exceeded. A little growth still succeeds, to leave room for an error with a line number.
    const pages = Math.ceil((limits.memory + BASE_BYTES) / PAGE_BYTES);
    const wasmMemory = new WebAssembly.Memory({ initial: pages, maximum: Math.ceil(pages * 1.05) + 16 });
    const module = await newQuickJSWASMModuleFromVariant(newVariant(variant, { wasmMemory }));
    const sandbox = new Sandbox(module.newContext(), limits, outside);
    wasmMemory.grow = (delta) => {
      sandbox.#stop("memory");
      return WebAssembly.Memory.prototype.grow.call(wasmMemory, delta);
    };
    return sandbox;
  }

  get isSpent(): boolean {
    return this.#stopped !== undefined;
  }

  /** Runs the top level of the script. */
  start(): Failure | undefined {
    const { runtime } = this.context;
    runtime.setMaxStackSize(STACK_BYTES);
    runtime.setInterruptHandler(() => this.#mustStop());
    return this.#quantum(() => {
      this.#exposeHost();
      runtime.setModuleLoader((name) => GUEST_MODULES[name.replace("sohara:", "")]);
      this.#guest = this.context.evalCode(main, "sohara:main", { type: "module" }).unwrap();
      runtime.removeModuleLoader();
      this.#counts = this.context.getProp(this.#guest, "counts");
      // The first use allocates, which must not happen while memory is growing.
      this.context.getLength(this.#counts);
      this.#deadline = performance.now() + this.limits.timeout;
      this.#call("start");
    }, GRACE);
  }

  /** Runs one quantum of records, starting at `from`. `slice` is left out if an earlier call has loaded it. */
  run(from: number, to: number, slice?: SliceText): Failure | undefined {
    return this.#quantum(() => {
      if (slice) this.#call("load", slice.json, slice.longs);
      this.#deadline = performance.now() + this.limits.timeout + QUANTUM;
      this.#call("run", from, to);
    }, GRACE);
  }

  /** Runs a source. Its deadline is extended with each record, so the fixed timeout of `node:vm` can't be used. */
  generate(): Failure | undefined {
    this.#isSource = true;
    return this.#quantum(() => {
      this.#deadline = performance.now() + this.limits.timeout + QUANTUM;
      this.#call("generate");
    }, Infinity);
  }

  list(): Failure | undefined {
    return this.#quantum(() => this.#call("list"), GRACE);
  }

  /** `grace` is how long after the `timeout` a quantum that ignores the interrupt is terminated. */
  #quantum(begin: () => void, grace: number): Failure | undefined {
    let thrown: Thrown | undefined;
    const guardedWork = () => {
      begin();
      // A script may catch the interrupt in one promise and go on in the next.
      while (this.context.runtime.hasPendingJob() && !this.isSpent) this.context.runtime.executePendingJobs(100);
      if (this.isSpent) this.context.runtime.executePendingJobs(100);
      this.context.runtime.setInterruptHandler(() => false);
      const report = this.#call("endQuantum");
      this.context.runtime.setInterruptHandler(() => this.#mustStop());
      if (report !== undefined) thrown = JSON.parse(report);
    };
    this.#deadline = Infinity;
    try {
      Object.assign(globalThis, { guardedWork });
      const timeout = Math.ceil(this.limits.timeout + grace);
      guard.runInThisContext(timeout > LONGEST_VM_TIMEOUT ? {} : { timeout });
    } catch (error) {
      const isCutOff = (error as { code?: string }).code === "ERR_SCRIPT_EXECUTION_TIMEOUT";
      this.#stop(isCutOff ? "timeout" : error instanceof RangeError ? "stack" : "crash");
      thrown = (error as { cause?: Thrown }).cause ?? { message: messageOf(error) };
    }
    if (thrown?.isStuck) this.#stop("stuck");
    if (!thrown && !this.#stopped) return undefined;
    return { ...failureOf(thrown ?? {}, this.#stopped?.cause, this.limits), lost: this.#stopped?.lost ?? 0 };
  }

  #mustStop(): boolean {
    if (performance.now() > this.#deadline || this.outside.isClosed()) this.#stop("timeout");
    return this.isSpent;
  }

  /** Reading an array's length runs no guest code and allocates nothing, so it is safe in any state. */
  #stop(cause: Cause): void {
    this.#stopped ??= { cause, lost: this.#counts ? this.context.getLength(this.#counts) ?? 0 : 0 };
  }

  #call(name: string, ...values: (string | number)[]): string | undefined {
    const { context } = this;
    const handles = values.map((value) =>
      typeof value === "string" ? context.newString(value) : context.newNumber(value)
    );
    using result = context.callMethod(this.#guest!, name, handles).unwrap();
    for (const handle of handles) handle.dispose();
    return context.typeof(result) === "string" ? context.getString(result) : undefined;
  }

  #exposeHost(): void {
    const { context, outside } = this;
    const functions: Record<string, (...texts: string[]) => ReturnType<QuickJSContext["evalCode"]> | string | void> = {
      ask: (service, values) => this.#ask(service, values),
      deliver: (records, counts, changes, checkpoint) => {
        if (!this.isSpent) outside.deliver(records, counts, changes, checkpoint);
      },
      evaluate: (code, name) => context.evalCode(code, name, { type: "global" }),
      uuid: () => crypto.randomUUID(),
    };
    using host = context.newObject();
    for (const [name, call] of Object.entries(functions)) {
      using handle = context.newFunction(name, (...handles) => {
        const result = call(...handles.map((each) => context.getString(each)));
        return typeof result === "string" ? context.newString(result) : result;
      });
      context.setProp(host, name, handle);
    }
    context.setProp(context.global, "host", host);
  }

  #ask(service: string, values: string): string {
    const isPause = this.#isSource && (service === "room" || service === "sleep");
    const answer = this.#mustStop()
      ? undefined
      : this.outside.ask(service, values, isPause ? Infinity : this.#deadline);
    if (isPause) this.#deadline = performance.now() + this.limits.timeout + QUANTUM;
    if (answer === undefined) this.#stop("timeout");
    return answer ?? '{"error":{}}';
  }
}
