import type { Readable } from "node:stream";
import { DatabaseError } from "../../errors.ts";
import { explain } from "../errors.ts";

/** The server is held back while this much is unread. */
const MOST_BYTES = 2 ** 20;

/**
 * The frames of a `COPY` from the server, many at a time. Iterating over the stream itself would join them, and lose
 * where each ends.
 */
export class FrameQueue {
  #frames: Uint8Array[] = [];
  #bytes = 0;
  #hasEnded = false;
  #error?: Error;
  #wake?: () => void;

  constructor(readonly stream: Readable, readonly place: string) {
    stream.on("data", (frame: Uint8Array) => {
      this.#frames.push(frame);
      this.#wake?.();
      if ((this.#bytes += frame.length) >= MOST_BYTES) stream.pause();
    });
    stream.on("end", () => this.#end());
    stream.on("error", (error) => this.fail(explain(error, place)));
    stream.on("close", () => this.fail(this.lost("the server closed it")));
  }

  /** Waits for at least one frame. It gives none once the `COPY` is complete. */
  async take(): Promise<Uint8Array[]> {
    while (this.#frames.length === 0 && !this.#hasEnded) await new Promise<void>((resolve) => this.#wake = resolve);
    const frames = this.#frames;
    if (frames.length === 0 && this.#error) throw this.#error;
    [this.#frames, this.#bytes, this.#wake] = [[], 0, undefined];
    this.stream.resume();
    return frames;
  }

  /** `take` throws the error once it has given the frames that are here. */
  fail(error: Error): void {
    if (!this.#hasEnded) this.#error = error;
    this.#end();
  }

  lost(reason: string): DatabaseError {
    return new DatabaseError(`no connection to ${this.place}: ${reason}`, "outage");
  }

  #end(): void {
    this.#hasEnded = true;
    this.#wake?.();
  }
}
