import type { StreamInfo } from "@nats-io/jetstream";

/** The part of a stream's limit that is left unused, and the part that a node may publish between two looks. */
const MARGIN = 1 / 8, UNCHECKED = 1 / 128;
/** About what the server adds to a message. */
const OVERHEAD = 128;

/**
 * Keeps a stream well below its `max_bytes`. NATS 2.9 takes a message that fits but for its overhead, and then drops the
 * oldest one, though the stream is set to refuse new ones.
 */
export class StreamLimit {
  #unchecked = Infinity;

  constructor(private maxBytes: number, readonly info: () => Promise<StreamInfo>) {}

  async admits(bytes: number): Promise<boolean> {
    if ((this.#unchecked += bytes + OVERHEAD) <= UNCHECKED * this.maxBytes) return true;
    const { config, state } = await this.info();
    this.maxBytes = config.max_bytes > 0 ? config.max_bytes : Infinity;
    const fits = state.bytes + bytes <= (1 - MARGIN) * this.maxBytes;
    if (fits) this.#unchecked = 0;
    return fits;
  }
}
