import { Cron } from "croner";
import { SoharaError } from "../../util/errors.ts";

/** The times at which a trigger is due, in milliseconds since the epoch. */
export interface Schedule {
  /** Identifies the schedule: it changes whenever the times do. */
  name: string;
  /** The first time after `last`, if there is one. An interval counts from `last`. */
  next(last: number): number | undefined;
  /** The latest time up to `now`, given that `next(last)` is not past `now`. */
  latest(last: number, now: number): number;
}

/** Accepts `0/5`, a common spelling, and treats a list of times like a single time when the clocks change. */
const DIALECT = { sloppyRanges: true, fixedTimeRule: "no-wildcard" } as const;

export function intervalSchedule(interval: number): Schedule {
  return {
    name: `every ${interval}`,
    next: (last) => last + interval,
    latest: (last, now) => now - (now - last) % interval,
  };
}

export function patternSchedule(pattern: string, timezone = "UTC"): Schedule {
  const cron = new Cron(pattern, { ...DIALECT, timezone });
  return {
    name: `${pattern} in ${timezone}`,
    next: (last) => cron.nextRun(new Date(last))?.getTime(),
    latest: (_, now) => cron.previousRuns(1, new Date(now + 1))[0].getTime(),
  };
}

/**
 * A pattern whose years are past is accepted, or a flow that was once valid would one day keep a server from starting.
 */
export function checkPattern(pattern: string): string {
  const problem = problemOf(pattern);
  if (problem) throw new SoharaError(`"${pattern}" ${problem}`);
  return pattern;
}

function problemOf(pattern: string): string | undefined {
  if (/^@every\b/i.test(pattern)) return "is no cron pattern; for an interval, write `every: 5m`";
  const { length } = pattern.trim().split(/\s+/);
  if (!pattern.startsWith("@") && (length < 5 || length > 7)) {
    return `has ${length} ${length === 1 ? "field" : "fields"}, but a cron pattern has 5 ` +
      "(minute hour day month weekday), 6 with seconds first, or 7 with a year last";
  }
  const verdict = Cron.validate(pattern, DIALECT);
  if (!verdict.valid) return `is no cron pattern: ${verdict.message.replace(/^Cron\w*: /, "")}`;
  if (patternSchedule(pattern).next(0) === undefined) return "would never fire, as there is no such date";
}
