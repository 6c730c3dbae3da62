import { ByteWriter } from "../../bytes/bytes.ts";
import type { OutgoingMessage } from "../../contracts/broker.ts";
import { murmur2 } from "../../util/hash.ts";
import type { Topic } from "./cluster.ts";

/** Messages without a key go to one partition for this many bytes, and then to the next, as with Java's producer. */
const RUN_BYTES = 2 ** 14;

/** Chooses the partitions of one topic's messages. */
export class Partitioner {
  readonly #key = new ByteWriter();
  #current = Math.floor(Math.random() * 2 ** 16);
  #left = RUN_BYTES;

  partitionOf({ key, body }: OutgoingMessage, { leaders }: Topic): number {
    if (key !== undefined) {
      this.#key.at = 0;
      if (typeof key === "string") this.#key.text(key);
      else this.#key.append(key);
      return (murmur2(this.#key.view, this.#key.at) & 0x7fffffff) % leaders.length;
    }
    if (this.#left <= 0) {
      this.#left = RUN_BYTES;
      this.#current++;
    }
    for (let tries = leaders.length; tries > 0 && !leaders[this.#current % leaders.length]; tries--) this.#current++;
    this.#left -= 1 + (body?.length ?? 0);
    return this.#current % leaders.length;
  }
}
