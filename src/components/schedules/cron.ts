import { SoharaError } from "../../util/errors.ts";
import { opt } from "../../contracts/options.ts";
import { defineTrigger } from "../../contracts/trigger.ts";
import { zoneOf } from "../../expr/time/zone.ts";
import { checkPattern, intervalSchedule, patternSchedule } from "./schedule.ts";
import { Ticker } from "./ticker.ts";

const TIME = { type: "string", format: "date-time" };

export default defineTrigger({
  type: "cron",
  main: "expression",
  worker: { name: "cron", summary: "Keeps schedules." },
  summary: "Fires at the times of a cron pattern, or at an interval.",
  details: "Each time fires once, across restarts and on any number of nodes. Time spent disabled is not caught up.",
  example: `{ id: nightly, type: cron, expression: "30 2 * * *", timezone: Europe/Berlin }`,
  options: {
    expression: opt.text(
      "Minute, hour, day, month and weekday. A sixth field puts seconds first, a seventh the year last.",
    )
      .optional().refine(checkPattern),
    every: opt.duration("An interval in place of a pattern, counted from when the trigger was first served.")
      .optional().refine((interval) => {
        if (interval < 1) throw new SoharaError('"every" must be at least 1ms');
        return Math.round(interval);
      }),
    timezone: opt.text("The zone of the pattern, such as `America/New_York`. The default is UTC.")
      .optional().refine((name) => zoneOf(name).name),
    catch_up: opt.choice(
      ["none", "last", "all"],
      "Which times still fire that passed while the flow was paused or not served.",
    )
      .default("last"),
    overlap: opt.choice(["skip", "queue"], "What becomes of a time while the last firing is not through the flow.")
      .default("skip"),
  },
  heedsPause: true,
  payload: {
    type: "object",
    properties: { job_id: { type: "string", description: "The trigger's id." }, scheduled_at: TIME, fired_at: TIME },
    required: ["job_id", "scheduled_at", "fired_at"],
  },
  check({ expression, every, timezone }) {
    if (every !== undefined && expression === undefined && timezone !== undefined) {
      throw new SoharaError('"timezone" would do nothing beside "every". Remove it, or give an "expression"');
    }
    if ((expression === undefined) !== (every === undefined)) return;
    throw new SoharaError('a cron trigger takes either "expression", such as "*/5 * * * *", or "every", such as 5m');
  },
  async bind({ expression, every, timezone, ...policy }, context) {
    const schedule = every ? intervalSchedule(every) : patternSchedule(expression!, timezone);
    const ticker = new Ticker(schedule, policy, context);
    await ticker.position();
    // The stored time does not advance during a pause, so the next ticker catches up as it would after a restart.
    const running = context.isPaused ? undefined : ticker.run();
    return { unbind: () => running, describe: () => ticker.describe(), nextTimes: () => ticker.nextTimes() };
  },
});
