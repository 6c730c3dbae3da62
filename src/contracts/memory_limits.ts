import { SoharaError } from "../util/errors.ts";
import { type Checked, opt } from "./options.ts";

const MIB = 2 ** 20;
/** Offsets into keys are 32-bit words, and the last batch before a check must fit too. */
const MOST_MEMORY = 3584 * MIB;

/** The options of every step that must remember. */
export const memoryOptions = {
  max_keys: opt.integer("The most keys to remember at once. One more stops the run.", { min: 1, max: 200_000_000 })
    .default(25_000_000),
  max_memory: opt.size("The most memory that the keys and what is kept for them may take, up to 3.5GiB.")
    .default("2GiB").refine((bytes) => {
      if (bytes > MOST_MEMORY) throw new SoharaError("max_memory can be at most 3.5GiB");
      return bytes;
    }),
};

export type MemoryLimits = Checked<typeof memoryOptions>;

/** Ends the run if a step remembers more than it may. `advice` says how to need less, as in "or set a window". */
export function checkMemory(limits: MemoryLimits, keyCount: number, byteSize: number, advice: string): void {
  if (keyCount > limits.max_keys) {
    const most = limits.max_keys.toLocaleString("en");
    throw new SoharaError(`there are more than ${most} keys to remember. Raise max_keys on this step, ${advice}`);
  }
  if (byteSize > limits.max_memory) {
    const most = `${Number((limits.max_memory / MIB).toPrecision(4))} MiB`;
    throw new SoharaError(`there is more than ${most} to remember. Raise max_memory on this step, ${advice}`);
  }
}
