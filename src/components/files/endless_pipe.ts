import type { StepContext } from "../../contracts/context.ts";
import type { ByteInput } from "../../contracts/storage.ts";

const TICK = 1000;
/** A program that pours out a file gives more than this in a tick, and one that reports what happens gives less. */
const POURING_BYTES = 2 ** 20;
const MOST_TICKS = 10;

/**
 * Nothing tells a pipe that never ends from one that will, so this goes by its pace. Counting from its first bytes, it
 * calls `onEndless` after a second in which the pipe gave little and kept the flow waiting, or else after ten.
 */
export function watchedPipe(
  input: ByteInput,
  onEndless: () => void,
  { host: { clock }, signal }: StepContext,
): ByteInput {
  let bytes = 0, isWaiting = false, cancel: (() => void) | undefined;
  const stop = () => cancel?.();
  const tickLater = (ticks: number) =>
    cancel = clock.at(clock.now() + TICK, () => {
      if (ticks === MOST_TICKS || (isWaiting && bytes < POURING_BYTES)) return onEndless();
      bytes = 0;
      tickLater(ticks + 1);
    });
  signal.addEventListener("abort", stop, { once: true });
  return {
    get consumed() {
      return input.consumed;
    },
    async fill(buffer, count, patience) {
      isWaiting = true;
      const read = await input.fill(buffer, count, patience);
      bytes += read.count - count;
      isWaiting = read.end === "stalled";
      if (read.end === "ended") stop();
      else if (!cancel && !signal.aborted) tickLater(1);
      return read;
    },
    seek: (offset) => input.seek(offset),
    close() {
      stop();
      input.close();
    },
  };
}
