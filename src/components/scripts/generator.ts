import type { CallsOut } from "../../contracts/capabilities.ts";
import type { StepContext } from "../../contracts/context.ts";
import { SoharaError } from "../../util/errors.ts";
import { parseJson } from "../../data/json_read.ts";
import { countedLineage } from "../../data/lineage.ts";
import type { Piece, Source, SourceRun } from "../../contracts/source.ts";
import type { Fields, Value } from "../../data/value.ts";
import { timeoutMessage } from "./failure.ts";
import type { Delivery } from "./protocol.ts";
import { limitsOf, type Script } from "./script.ts";
import { Services } from "./services.ts";
import { readRecords } from "./slice.ts";
import { errorOf, ScriptThread, type Service } from "./thread.ts";

/** How many milliseconds after its `timeout` a source that ignores the interrupt is abandoned. */
const GRACE = 1000;

/**
 * A script as a source. After a retry or a resume, `generate` is called again with the state of its last checkpoint,
 * and the records that it had given since then are passed over. The state is part of the position, so the two are
 * always committed together.
 */
export class ScriptGenerator implements Source, CallsOut {
  readonly calls = { hasOwnTimeout: true };
  #given = 0;
  #checkpoint!: { count: number; state: Fields };
  /** The number of the next record that the call in progress emits. */
  #next = 0;
  #thread?: ScriptThread;
  #watchdog?: ReturnType<typeof setTimeout>;

  constructor(readonly script: Script, readonly context: StepContext) {}

  async *read(run: SourceRun): AsyncGenerator<Piece> {
    const { script, context } = this;
    const [given, count, state] = run.position as [number, number, Fields] ?? [0, 0, new Map(context.state.values)];
    this.#given = given;
    this.#checkpoint = { count, state };
    const { readable, writable } = new TransformStream<Piece, Piece>();
    const writer = writable.getWriter();
    let written = Promise.resolve();
    const services = new Services(script, context), all = services.all(() => this.#checkpoint.state);
    const pauses = { room: this.#unwatched(() => written), sleep: this.#unwatched(all.sleep) };
    const thread = this.#thread = new ScriptThread({ ...all, ...pauses }, (delivery) => {
      const piece = this.#pieceOf(delivery);
      if (!piece) return;
      written = writer.write({ ...piece, batch: services.database.decimals.restoreAll(piece.batch) }).catch(() => {});
    }, context.signal);
    const generating = thread.open(limitsOf(script, context))
      .then(() => run.attempt(() => this.#generate().finally(() => services.database.rollBack())))
      .finally(() => writer.close().catch(() => {}));
    // The records before a failure are given first. If the flow needs no more, the failure is never reported.
    generating.catch(() => {});
    // The script waits for its records to be taken before it writes, so a watermark is never stored ahead of them.
    const flush = () => (services.effects.keep(), services.effects.flush());
    try {
      for await (const piece of readable) {
        yield piece;
        await flush();
      }
      await generating;
      await flush();
    } finally {
      thread.close();
      await services.close();
    }
  }

  async #generate(): Promise<void> {
    this.#next = this.#checkpoint.count;
    this.#watch();
    const failure = await this.#thread!.send({ is: "generate" }).finally(() => clearTimeout(this.#watchdog));
    if (failure) throw errorOf(failure);
  }

  /** A source can't be stopped inside a slow built-in function, so its thread is left to end when that returns. */
  #watch(): void {
    const limits = limitsOf(this.script, this.context);
    const giveUp = () => this.#thread!.close(new SoharaError(timeoutMessage(limits)));
    clearTimeout(this.#watchdog);
    this.#watchdog = setTimeout(giveUp, Math.min(limits.timeout + GRACE, 2 ** 31 - 1));
  }

  #unwatched(service: Service): Service {
    return async (values, signal) => {
      clearTimeout(this.#watchdog);
      try {
        await service(values, signal);
      } finally {
        if (!signal.aborted) this.#watch();
      }
    };
  }

  #pieceOf(delivery: Delivery): Piece | undefined {
    const { batch, errors: [unfit] } = readRecords(delivery);
    if (unfit) throw unfit[1];
    const first = this.#next, seen = Math.max(0, this.#given - first);
    this.#next += batch.size;
    this.#given = Math.max(this.#given, this.#next);
    const checkpoint = parseJson(delivery.checkpoint) as [number, Fields] | null;
    if (checkpoint) this.#checkpoint = { count: first + checkpoint[0], state: checkpoint[1] };
    if (seen >= batch.size && !checkpoint) return undefined;
    const lineage = countedLineage(this.context.step.id, first, this.context.host.clock.now());
    const position: Value = [this.#given, this.#checkpoint.count, this.#checkpoint.state];
    return { batch: batch.withLineage(lineage).slice(seen), position };
  }
}
