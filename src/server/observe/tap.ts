import type { Batch } from "../../data/batch.ts";
import { messageOf } from "../../util/errors.ts";
import { recordId } from "../../data/lineage.ts";
import { maskRecord } from "../../data/masking.ts";
import { wrapperToJson } from "../../data/wrapper.ts";
import type { TapEvents } from "../../api/mod.ts";
import { RateLimiter } from "./rate_limiter.ts";
import type { Telemetry } from "./telemetry.ts";

const LONGEST_RECORD = 16 * 1024;
const MOST_BYTES_UNREAD = 1024 * 1024;
/** Writing is how a connection is found to be dead, and keeps proxies from closing a quiet one. */
const HEARTBEAT = 15_000;
const encoder = new TextEncoder();

/** One client's live sample of a step's records, as server-sent events. It never holds the step up. */
export class Tap {
  readonly stream: ReadableStream<Uint8Array>;
  readonly #rateLimiter = new RateLimiter(20, 100);
  readonly #heartbeat = setInterval(() => this.#write(":\n\n"), HEARTBEAT);
  #controller?: ReadableStreamDefaultController<Uint8Array>;
  #skipped = 0;

  constructor(readonly place: TapEvents["open"], readonly telemetry: Telemetry, readonly onEnd: () => void) {
    this.stream = new ReadableStream<Uint8Array>({
      start: (controller) => void (this.#controller = controller),
      cancel: () => this.#release(),
    }, new ByteLengthQueuingStrategy({ highWaterMark: MOST_BYTES_UNREAD }));
    this.#send("open", place);
  }

  offer(batch: Batch): void {
    this.#rateLimiter.refill();
    let taken = 0;
    for (; taken < batch.size && this.#controller && this.#rateLimiter.take(); taken++) {
      this.#send("record", { ...this.#sample(batch, batch.rows[taken]), skipped: this.#skipped });
      this.#skipped = 0;
      if (this.#controller.desiredSize! < 0) this.end("the client reads too slowly");
    }
    this.#skipped += batch.size - taken;
  }

  end(reason: string): void {
    this.#send("end", { reason });
    this.#controller?.close();
    this.#release();
  }

  #sample(batch: Batch, row: number): object {
    const { clock, secrets: { mask } } = this.telemetry;
    const facts = { time: new Date(clock.now()), id: `${this.place.flow}:${recordId(batch.lineage(row))}` };
    try {
      const record = maskRecord(batch.record(row), batch.lineage(row), mask), text = wrapperToJson(record);
      if (text.length <= LONGEST_RECORD) return { ...facts, record };
      return { ...facts, record: text.slice(0, LONGEST_RECORD).toWellFormed(), cut: true };
    } catch (error) {
      // The step may never read the cell that is at fault, and a tap must not fail it.
      return { ...facts, record: mask(messageOf(error)), cut: true };
    }
  }

  #send(event: keyof TapEvents, data: object): void {
    this.#write(`event: ${event}\ndata: ${wrapperToJson(data)}\n\n`);
  }

  #write(text: string): void {
    this.#controller?.enqueue(encoder.encode(text));
  }

  #release(): void {
    this.#controller = undefined;
    clearInterval(this.#heartbeat);
    this.onEnd();
  }
}
