const ANSWERED = 0, LENGTH = 1, IS_CLOSED = 2;
const HEADER_BYTES = 16;
/** This reserves only address space. Memory is used when an answer needs it. */
const MAX_BYTES = 2 ** 30;

/** Shared memory that takes answers to a thread which is blocked, and so can't receive a message. */
export class Mailbox {
  readonly #header: Int32Array;

  constructor(readonly buffer: SharedArrayBuffer = new SharedArrayBuffer(2 ** 16, { maxByteLength: MAX_BYTES })) {
    this.#header = new Int32Array(buffer, 0, HEADER_BYTES / 4);
  }

  get isClosed(): boolean {
    return Atomics.load(this.#header, IS_CLOSED) === 1;
  }

  /** `id` is above 0. */
  answer(id: number, text: string): void {
    const bytes = new TextEncoder().encode(text);
    if (HEADER_BYTES + bytes.length > this.buffer.byteLength) this.buffer.grow(HEADER_BYTES + bytes.length);
    new Uint8Array(this.buffer, HEADER_BYTES, bytes.length).set(bytes);
    this.#header[LENGTH] = bytes.length;
    this.#signal(id);
  }

  close(): void {
    Atomics.store(this.#header, IS_CLOSED, 1);
    this.#signal(-1);
  }

  /** Blocks until question `id` is answered. It gives up when closed, or when `performance.now()` is at `deadline`. */
  wait(id: number, deadline: number): string | undefined {
    // A late answer to an earlier question may come first.
    for (let seen; (seen = Atomics.load(this.#header, ANSWERED)) !== id;) {
      if (this.isClosed) return undefined;
      if (Atomics.wait(this.#header, ANSWERED, seen, deadline - performance.now()) === "timed-out") return undefined;
    }
    return new TextDecoder().decode(new Uint8Array(this.buffer, HEADER_BYTES, this.#header[LENGTH]).slice());
  }

  #signal(id: number): void {
    Atomics.store(this.#header, ANSWERED, id);
    Atomics.notify(this.#header, ANSWERED);
  }
}
