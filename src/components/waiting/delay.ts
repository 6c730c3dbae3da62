import type { ParksRecords } from "../../contracts/capabilities.ts";
import { sleep } from "../../util/clock.ts";
import { batchOf } from "../../contracts/envelope.ts";
import { opt } from "../../contracts/options.ts";
import type { Operator } from "../../contracts/step.ts";
import { defineStep } from "../../contracts/step_type.ts";
import { parkEach, parkedByType } from "./parking.ts";
import { type Delay, toStored } from "./parked_data.ts";

export default defineStep({
  kind: "control",
  type: "delay",
  main: "duration",
  summary: "Holds each record back for a time.",
  details: "Under `run`, up to about 64 MB of input waits at once, and then the steps before it pause. Under `serve` " +
    "records are stored, so they hold up nothing and outlive a restart. To space records out, use `throttle`.",
  example: "{ type: delay, duration: 5s }",
  options: { duration: opt.duration("How long.") },
  withoutWaiting: () => ({ apply: (batch) => batch }),
  create: ({ duration }, { host: { clock }, signal }): Operator => ({
    readsAhead: true,
    async process(batch, out, _from, { sentAt = clock.now() }) {
      const wait = sentAt + duration - clock.now();
      if (batch.size > 0 && wait > 0) await sleep(clock, wait, signal);
      await out.emit(batch);
    },
  }),
  createStreaming({ duration }, { host: { clock } }): Operator & ParksRecords {
    const data = toStored<Delay>({ type: "delay" });
    return {
      process(batch, out) {
        const wakeAt = clock.now() + duration;
        return parkEach(batch, out, () => ({ wakeAt, data }));
      },
      unpark: (returned, out) => out.emit(batchOf(parkedByType(returned, "delay", out).map(({ parked }) => parked))),
    };
  },
});
