// The checks. Each compares what was seen with the model, and throws a `Violation`.
import type { Call } from "./destinations.ts";
import { admitted, type Event, lineOf, nameOf, type Passage } from "./model.ts";
import type { Row } from "./outputs.ts";
import { PARTS } from "./parts/mod.ts";
import { allParts, firstFlow, type Flow } from "./scenario.ts";
import { Violation } from "./violation.ts";

/** The lines that each sink holds. */
export type Outputs = Map<string, string[]>;

/** What is in `all` more often than in `some`. */
export function without(all: string[], some: string[]): string[] {
  const left = [...all];
  for (const line of some) if (left.includes(line)) left.splice(left.indexOf(line), 1);
  return left;
}

export function expectedOutputs(flow: Flow, passages: Passage[]): Outputs {
  const outputs: Outputs = new Map();
  for (const { type, id, options } of allParts(flow.parts)) {
    const lines = (outcome: string) =>
      passages.filter((each) => each.step === id && each.outcome === outcome).map((p) => p.line);
    const { output } = PARTS[type];
    if (output) outputs.set(id, output === "table" ? [...new Set(lines("passed"))] : lines("passed"));
    if (options?.errors_to) outputs.set(options.errors_to, lines("routed"));
  }
  return outputs;
}

/** Says which lines are not yet where they belong, if any. */
export function missingFrom(actual: Outputs, expected: Outputs): string | undefined {
  for (const [sink, lines] of expected) {
    const missing = without(lines, actual.get(sink)!);
    if (missing.length > 0) return `${sink} lacks [${missing}], and has [${actual.get(sink)}]`;
  }
}

export function checkOutputs(actual: Outputs, expected: Outputs): void {
  for (const [sink, lines] of expected) {
    const found = actual.get(sink)!, extra = without(found, lines);
    const detail = `${sink} should have [${lines.toSorted()}], and has [${found.toSorted()}]`;
    if (extra.some((line) => !lines.includes(line))) throw new Violation("results", "a result is wrong", detail);
    if (extra.length > 0) throw new Violation("place", "a record is written twice", detail);
    if (found.length < lines.length) throw new Violation("place", "a record is lost", detail);
  }
}

/**
 * The lines that a destination holds if it drops repeats by their key, as it is meant to. The last answer counts, since
 * a process that was killed never learned of an earlier one.
 */
export function takenBy(step: string, calls: Call[]): string[] {
  const last = new Map(calls.filter((call) => call.step === step).map((call) => [`${call.key} ${lineOf(call)}`, call]));
  return [...last.values()].filter(({ outcome }) => outcome === "taken").map(lineOf);
}

/** Of the lines that were given up, here or at an earlier step, those that had reached the destination before a kill. */
export function takenUnawares(step: string, calls: Call[], kills: Kill[], givenUp: string[]): string[] {
  return givenUp.filter((line) => {
    const last = calls.findLast((call) => call.step === step && lineOf(call) === line);
    return last?.outcome === "taken" && kills.some(({ until }) => until >= last.time);
  });
}

/** A process was killed at some time in this span. */
export interface Kill {
  from: number;
  until: number;
}

/** A record that got past a step before a kill may fail there afterwards, so calls before one may follow `undisturbed`. */
export function checkCalls(calls: Call[], kills: Kill[], passages: Passage[], undisturbed: Passage[]): void {
  for (const [name, own] of Map.groupBy(calls, (call) => nameOf(call.step, call))) {
    const story = `${name}: ${own.map(({ outcome, key }) => `${outcome} ${key}`).join(", ")}`;
    const countIn = (list: Passage[]) => list.filter(({ step, line }) => `${step} ${line}` === name).length;
    const isBeforeKill = kills.some(({ until }) => until >= own.at(-1)!.time);
    const arrivals = countIn(passages) || (isBeforeKill ? countIn(undisturbed) : 0);
    if (arrivals === 0) throw new Violation("results", "a call is wrong", `no record gives ${story}`);
    const byKey = Map.groupBy(own, ({ key }) => key);
    for (const tries of byKey.values()) {
      const isNeedless = tries.slice(1).some(({ time }, index) =>
        tries[index].outcome === "taken" && !kills.some(({ from, until }) => until >= tries[index].time && from <= time)
      );
      if (isNeedless && (tries[0].key !== null || arrivals === 1)) {
        throw new Violation("calls", "a call that was answered is repeated", story);
      }
    }
    if (byKey.size > arrivals) throw new Violation("calls", "a repeat has another key", story);
  }
  for (const [key, own] of Map.groupBy(calls, ({ key }) => key)) {
    const names = [...new Set(own.map((call) => nameOf(call.step, call)))];
    if (key === null) throw new Violation("calls", "a call has no key", names[0]);
    if (names.length > 1) throw new Violation("calls", "two records have one key", `${names.join(" and ")}: ${key}`);
  }
}

/** Says which step's count of filtered records is not yet right, if any. */
export function miscounted(
  flow: Flow,
  counts: Record<string, { filtered: number }>,
  passages: Passage[],
): string | undefined {
  for (const { id } of allParts(flow.parts).filter(({ type }) => PARTS[type].keeps || type === "dedup")) {
    const { length } = passages.filter(({ step, outcome }) => step === id && outcome === "filtered");
    if (counts[id].filtered !== length) return `${id} counts ${counts[id].filtered}, and not ${length}`;
  }
}

const ENDED = ["done", "guarded", "dropped", "failed"];

/** Whatever else is going on, an event that is said to be through has left all its results. */
export function checkEnded(flow: Flow, event: Event, said: string, passages: Passage[], actual: Outputs): void {
  if (!ENDED.includes(said)) return;
  const late = allParts(flow.parts).filter(({ type }) => PARTS[type].output === "closed files").map(({ id }) => id);
  const own = passages.filter((each) => each.event === event && each.isOfEvent && !late.includes(each.step));
  const missing = missingFrom(actual, expectedOutputs(flow, own));
  if (missing) throw new Violation("status", `an event is "${said}" too soon`, `event ${event.items[0].e}: ${missing}`);
}

/** For when nothing is left in the store. */
export function checkEnding(flow: Flow, event: Event, said: string, passages: Passage[]): void {
  const isLoss = ({ outcome }: Passage) => outcome === "dropped" || outcome === "routed";
  const losses = passages.filter((each) => each.event === event && each.isOfEvent && isLoss(each));
  const states: string[] = losses.map(({ outcome }) => outcome === "routed" ? "failed" : outcome);
  if (states.length === 0) states.push(admitted(flow, event).length === 0 ? "guarded" : "done");
  // A record that was gathered from several events may be counted with any of them.
  if (passages.some((each) => !each.isOfEvent && isLoss(each))) states.push("dropped", "failed");
  if (states.includes(said)) return;
  throw new Violation("status", `an event is "${said}" and not "${states[0]}"`, `event ${event.items[0].e}`);
}

/** Each event that got past the guard is reported once, and a success has counted all its records and results. */
export function checkSummaries(
  flow: Flow,
  events: (Event & { id?: string })[],
  summaries: Row[],
  passages: Passage[],
): void {
  const sinks = allParts(firstFlow(flow.parts)).filter(({ type }) => PARTS[type].output).map(({ id }) => id);
  const results = passages.filter(({ step, outcome, isOfEvent }) =>
    sinks.includes(step) && outcome === "passed" && isOfEvent
  );
  for (const event of events.filter(({ id }) => id)) {
    const own = summaries.filter(({ id }) => id === event.id), { length } = admitted(flow, event);
    const detail = `${event.id} has ${length} records, and ${JSON.stringify(own)}`;
    if (own.length > 1) throw new Violation("status", "an event is reported twice", detail);
    if (own.length === 0 && length > 0) throw new Violation("status", "an event is not reported", detail);
    const written = results.filter((each) => each.event === event).length;
    // Of two events with the same records, it is not known whose went on.
    const isAlone = events.filter(({ items }) => items[0].e === event.items[0].e).length === 1;
    if (own[0]?.status === "succeeded" && (own[0].read !== length || (isAlone && own[0].written < written))) {
      throw new Violation("status", "a summary is wrong", detail);
    }
  }
}
