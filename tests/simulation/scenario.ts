// A scenario is plain data: a flow, and a schedule of events and disturbances. Both come from a seed.
import { type Random, seeded } from "../../bench/data.ts";
import { type BrokerTrouble, withBrokers } from "./brokers.ts";
import { MAIN } from "./flow_files.ts";
import { type Part, PARTS, type PartType } from "./parts/mod.ts";
import { WATCHERS } from "./watchers.ts";
import type { Departure } from "./workers.ts";

export interface Flow {
  command: "serve" | "run";
  parts: Part[];
  /** It spells out its `edges` even if a chain would do. */
  hasEdges: boolean;
  /** Under `serve`, its triggers keep out some records. */
  isGuarded: boolean;
  /** Under `run`, it commits after this many records. */
  checkpoint?: number;
  /** Under `serve`, how many events may wait. */
  maxBacklog?: number;
  /** Under `serve`, it writes the summary of each event to a file. */
  hasHandlers?: boolean;
  /** Under `run`, its input is a zip archive of several files. */
  isZipped?: boolean;
  /** Names in `WATCHERS`. */
  watchers: string[];
}

export type Fault =
  /** Every call is refused as in an outage, hangs, or takes its time. */
  | { is: "down" | "hanging" | "slow" | "very slow" }
  /** One record of the event is refused, once or always. `busy` is the answer that a whole outage gives too. */
  | { is: "invalid" | "broken" | "busy"; event: number; once: boolean };

export type Action =
  /** An event with the number of an earlier one repeats its records. */
  | {
    do: "send";
    event: number;
    size: number;
    via: "hook" | "manual" | "added" | "worker";
    node: number;
    hasKey: boolean;
  }
  | { do: "stop"; node: number; downFor: number }
  | { do: "kill"; node: number; downFor: number; effects: number }
  | ({ do: "workers go" } & Departure)
  | { do: "add trigger"; to?: string }
  | { do: "fail"; step: string; fault: Fault }
  | { do: "mend"; step: string }
  | { do: "decide"; how: "approve" | "reject" | "edit" | "approve, reject" }
  | { do: "poke"; watcher: string }
  | { do: "trouble broker"; how: BrokerTrouble }
  | { do: "pause"; flow?: string }
  | { do: "reload" | "resume" | "remove trigger" | "add node" | "remove node" }
  | { do: "disable" | "enable" | "retry" | "drop" | "give up" | "signal" | "ask" };

export interface Scenario {
  /** It also decides the platform's latencies. */
  seed: number;
  flow: Flow;
  /** Each action comes `after` so many milliseconds. */
  schedule: (Action & { after: number })[];
}

/** The first draws of neighbouring seeds would be alike without the mixing. */
export function randomOf(seed: number): Random {
  const mixed = Math.imul(seed ^ (seed >>> 16), 0x45d9f3b);
  return seeded(Math.imul(mixed ^ (mixed >>> 16), 0x45d9f3b) ^ (mixed >>> 13));
}

export function allParts(parts: Part[]): Part[] {
  return parts.flatMap((part) => [part, ...allParts(part.branch ?? [])]);
}

export function hasWorkers({ parts }: Flow): boolean {
  return allParts(parts).some(({ type }) => PARTS[type].calls === "worker");
}

/** The parts of the flow that events are sent to. */
export function firstFlow(parts: Part[]): Part[] {
  return parts.slice(0, parts.findIndex(({ type }) => PARTS[type].link) + 1 || undefined);
}

function pick<T>(random: Random, choices: readonly T[]): T {
  return choices[random(choices.length)];
}

function weighted<T>(random: Random, choices: [choice: T, weight: number][]): T {
  let left = random(1e6) / 1e6 * choices.reduce((sum, [, weight]) => sum + weight, 0);
  return choices.find(([, weight]) => (left -= weight) < 0)![0];
}

export function scenarioOf(seed: number): Scenario {
  const random = randomOf(seed), flow = flowOf(random);
  const schedule = scheduleOf(random, flow);
  // These are drawn last, so that they change nothing else of what a seed gives.
  const hasHandlers = flow.command === "serve" && random(5) === 0;
  // The model has no record that goes on and is then given up, and no resume that runs a finished flow again.
  const maySync = !flow.checkpoint && !schedule.some((action) => action.do === "give up");
  if (random(12) === 0 && maySync) flow.parts.unshift({ type: "sync", id: "sync" });
  const isZipped = flow.command === "run" && random(3) === 0;
  return withBrokers({ seed, flow: { ...flow, hasHandlers, isZipped }, schedule }, allParts(flow.parts), random);
}

function flowOf(random: Random): Flow {
  const command = random(7) === 0 ? "run" : "serve", isServed = command === "serve";
  let count = 0;
  const draw = (fits: (type: PartType, name: string) => unknown): Part => {
    const types = Object.entries(PARTS).filter(([name, type]) =>
      (type.only ?? command) === command && fits(type, name)
    );
    const type = weighted(random, types.map(([name, { weight }]) => [name, weight])), id = `s${++count}`;
    const { calls, output } = PARTS[type];
    const options = {
      ...calls && calls !== "database" && callOptions(random, id, isServed, calls),
      ...output && random(8) === 0 && { idempotency_key: "k" },
    };
    return Object.keys(options).length > 0 ? { type, id, options } : { type, id };
  };
  const line = (length: number, isBranch: boolean, isScattered: boolean): Part[] => {
    const parts = [];
    while (parts.length < length) {
      const part = draw(({ needsEvent, link }, name) =>
        !(needsEvent && isScattered) && !(isBranch && (link || name === "branch"))
      );
      if (part.type === "branch") part.branch = line(random(2), true, isScattered);
      isScattered ||= !!(PARTS[part.type].scatters || (PARTS[part.type].parks && !isServed));
      parts.push(part);
    }
    return [...parts, draw(({ output }) => output)];
  };
  const parts = line(1 + random(3), false, false);
  if (isServed && random(8) === 0) {
    parts.splice(random(2) * random(firstFlow(parts).length), 0, { type: "respond", id: "respond" });
  }
  return {
    command,
    parts,
    hasEdges: random(3) === 0,
    isGuarded: isServed && random(6) === 0,
    checkpoint: isServed || random(4) === 0 ? undefined : 1 + random(4),
    maxBacklog: isServed && random(12) === 0 ? 2 : undefined,
    watchers: isServed && random(8) === 0 ? [pick(random, Object.keys(WATCHERS))] : [],
  };
}

function callOptions(random: Random, id: string, isServed: boolean, calls: PartType["calls"]): Part["options"] {
  return {
    timeout: pick(random, ["1s", "1s", "10s"]),
    ...random(2) === 0 && { retry: { max: random(3), backoff: "200ms" } },
    // A function has its own `concurrency`.
    ...random(4) === 0 && calls !== "worker" && calls !== "declared" && { concurrency: 3 },
    ...isServed && random(6) === 0 && { max_outage: "2s" },
    ...random(4) === 0 ? { errors_to: `${id}-errors` } : !isServed && { on_error: "continue" },
  };
}

function scheduleOf(random: Random, flow: Flow): Scenario["schedule"] {
  const isServed = flow.command === "serve";
  const parts = allParts(flow.parts),
    has = (test: (type: PartType) => unknown) => parts.some((p) => test(PARTS[p.type]));
  const calls = parts.filter(({ type }) => PARTS[type].calls && (isServed || type !== "db sink")).map(({ id }) => id);
  const isThere = (type: string) => parts.some((part) => part.type === type);
  // Which of two equal records goes on is a matter of timing, and so must make no difference.
  const mayRepeat = isThere("dedup") && !has(({ needsEvent, gathers }) => needsEvent || (gathers && !isServed)) &&
    !isThere("approve") &&
    !parts.some(({ options }) => options?.idempotency_key);
  const sent: (Action & { do: "send" })[] = [];
  let hasAdded = false;

  const send = (): Action => {
    if (mayRepeat && sent.length > 0 && random(2) === 0) return pick(random, sent);
    const usual = hasWorkers(flow) && sent.length % 2 === 1 ? "worker" : "hook";
    const via = hasAdded && random(2) === 0 ? "added" : random(8) === 0 ? "manual" : usual;
    const hasKey = mayRepeat || random(3) > 0;
    sent.push({ do: "send", event: sent.length, size: 1 + random(3), via, node: random(2), hasKey });
    return sent.at(-1)!;
  };
  const outage = () => ({ node: random(2), downFor: pick(random, [0, 0, 300, 3000, 3000, 60_000]) });
  const fault = (): Fault =>
    random(5) < 2
      ? { is: pick(random, ["down", "down", "down", "hanging", "slow", "very slow"] as const) }
      : { is: pick(random, ["invalid", "broken", "busy"] as const), event: sent.length + random(2), once: !random(2) };
  const only = (condition: unknown, weight: number) => condition ? weight : 0;
  const served = (weight: number) => only(isServed, weight);

  const disturbances: [() => Action, number][] = [
    [() => ({ do: "stop", ...outage() }), only(isServed || flow.checkpoint, 2)],
    [
      () => ({ do: "kill", ...outage(), effects: random(pick(random, [1, 8, 30])) }),
      only(isServed || flow.checkpoint, 3),
    ],
    [() => ({ do: "reload" }), served(2)],
    [() => ({ do: "pause", flow: random(2) === 0 ? MAIN : undefined }), served(1)],
    [() => ({ do: "resume" }), served(0.7)],
    [() => {
      hasAdded = true;
      return { do: "add trigger", to: random(4) === 0 ? undefined : pick(random, firstFlow(flow.parts)).id };
    }, only(isServed && !mayRepeat, 1)],
    [() => ({ do: "remove trigger" }), served(0.5)],
    [() => ({ do: pick(random, ["disable", "disable", "enable"] as const) }), only(has(({ link }) => link), 1)],
    [() => ({ do: "add node" }), served(0.7)],
    [() => ({ do: "remove node" }), served(0.3)],
    [() => ({ do: "fail", step: pick(random, calls), fault: fault() }), only(calls.length, 6)],
    [() => ({ do: "mend", step: pick(random, calls) }), only(calls.length, 1)],
    [() => {
      const how = pick(random, ["leave", "leave", "freeze"] as const);
      return { do: "workers go", how, count: 1 + random(4), downFor: outage().downFor };
    }, only(hasWorkers(flow), 8)],
    [() => ({ do: "retry" }), only(calls.length, served(1.5))],
    [() => ({ do: "give up" }), only(calls.length, served(1.5))],
    [() => ({ do: "drop" }), only(calls.length, served(1.5))],
    [
      () => ({ do: "decide", how: pick(random, ["approve", "reject", "edit", "approve, reject"] as const) }),
      only(isThere("approve"), served(6)),
    ],
    [() => ({ do: "signal" }), only(isThere("wait for a signal"), served(3))],
    [() => ({ do: "poke", watcher: flow.watchers[0] }), only(flow.watchers.length, 5)],
    [() => ({ do: "ask" }), served(1)],
  ];
  // Each schedule leaves some kinds out, so that the others meet more often. A few have no disturbance at all.
  const kinds = disturbances.filter(([, weight]) => weight > 0 && random(4) > 0);
  const isCalm = kinds.length === 0 || random(20) === 0;
  // Most are short, since a fault seldom needs more than a few actions.
  const actions: Action[] = [];
  for (const length = 2 + random(pick(random, [4, 4, 10])); actions.length < length;) {
    const action = isCalm || random(3) === 0 ? send() : weighted(random, kinds)();
    // A fault is of little use without an event that meets it.
    actions.push(action, ...action.do === "fail" ? [send()] : []);
  }
  return [...actions, send()].map((action) => ({ after: pick(random, [0, 0, 2, 10, 30, 100, 400, 1200]), ...action }));
}
