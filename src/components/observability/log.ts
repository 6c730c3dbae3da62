import { LOG_LEVELS } from "../../contracts/context.ts";
import { opt } from "../../contracts/options.ts";
import { defineTrigger } from "../../contracts/trigger.ts";
import { TelemetryBuffer, worker } from "./telemetry_buffer.ts";

const NAME = { type: ["string", "null"] };

export default defineTrigger({
  type: "log",
  worker,
  summary: "Fires on each entry of the server's log.",
  details: "What is logged while one of its events is handled, in any flow that the event leads to, fires no `log` " +
    "trigger. Secrets are masked.",
  example: "{ type: log, level: error, flow: orders }",
  options: {
    level: opt.choice(LOG_LEVELS, "Only entries of this level or a higher one.").default("info"),
    flow: opt.text("Only the entries of this flow.").optional(),
  },
  payload: {
    type: "object",
    properties: {
      time: { type: "string", format: "date-time" },
      level: { enum: LOG_LEVELS },
      flow: NAME,
      step: NAME,
      message: { type: "string" },
    },
    required: ["time", "level", "flow", "step", "message"],
  },
  bind({ level: lowest, flow: wanted }, context) {
    const buffer = new TelemetryBuffer<object>(context, (entries) => entries);
    const levels = LOG_LEVELS.slice(LOG_LEVELS.indexOf(lowest));
    context.worker.onTelemetry("log", ({ level, flow, step = null, message }) => {
      const isOwn = flow === context.flow && step === context.step.id;
      if (isOwn || !levels.includes(level) || (wanted !== undefined && flow !== wanted)) return;
      buffer.add({ time: new Date(context.clock.now()), level, flow: flow || null, step, message });
    }, context.signal);
    return {
      unbind: () => buffer.flush(),
      describe: () => `${levels.join(", ")} entries of ${wanted ?? "every flow"}`,
    };
  },
});
