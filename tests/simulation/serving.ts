// Plays a scenario against `sohara serve`: first its schedule, then a wait while the faults last, then one without them.
import { MAIN, SUMMARIES } from "./flow_files.ts";
import { sleep } from "./machine.ts";
import { nameOf } from "./model.ts";
import { Operator } from "./operator.ts";
import { readFiles, type Row } from "./outputs.ts";
import { checkCalls, checkEnded, checkEnding, checkOutputs, checkSummaries, miscounted, missingFrom } from "./rules.ts";
import type { Scenario } from "./scenario.ts";
import { Violation } from "./violation.ts";
import { WATCHER, WATCHERS } from "./watchers.ts";
import type { Comparison, SentEvent, World } from "./world.ts";

/** The waits between looks at a server that has work left. They add up to more than two minutes. */
const WAITS = [50, 250, 700, 1000, 2000, 2000, 4000, 4000, 8000, 8000, 16_000, 16_000, 32_000, 32_000];

export async function playServed(world: World, schedule: Scenario["schedule"]): Promise<void> {
  const { cluster, destinations } = world, operator = new Operator(world);
  cluster.addNode();
  await cluster.addresses(0);
  for (const { after, ...action } of schedule) {
    if (after > 0) await sleep(after);
    world.note(`> ${action.do}`);
    await (action.do === "ask" ? world.check(() => checkStatuses(world, false)) : operator.perform(action));
  }

  world.note("the schedule is over");
  // Behind a full backlog, an outage may hold up everything.
  destinations.mend((_, { is }) => is === "hanging" || is === "very slow" || world.flow.maxBacklog !== undefined);
  await operator.letGo();
  await cluster.calm();
  if (destinations.hasFaults) await world.check(() => checkProgress(world, operator));

  world.note("all faults end");
  destinations.mend();
  const left = await waitUntil(world, () => workLeft(world, operator));
  const served = await compareAll(world, operator, true);
  if (left?.is === "stored") throw new Violation("place", "a record never leaves the store", left.detail);
  await world.check(() => checkOutputs(served.actual, served.expected));
  await world.check(() => checkStatuses(world, true));
  if (left?.is === "uncounted") world.violations.push(new Violation("place", "a filtered count is wrong", left.detail));

  await cluster.stopAll();
  const { actual, expected, passages, undisturbed } = await compareAll(world, operator, false);
  await world.check(() => checkOutputs(actual, expected));
  await world.check(() => checkCalls(destinations.calls, cluster.kills, passages, undisturbed));
  if (world.flow.hasHandlers) {
    await world.check(async () =>
      checkSummaries(world.flow, world.events, await readFiles(world.folder, SUMMARIES, false), passages)
    );
  }
}

/** Gives what was last in the way, or nothing once the look finds nothing. */
async function waitUntil<T>({ machine }: World, look: () => Promise<T | undefined>): Promise<T | undefined> {
  let obstacle;
  for (const wait of WAITS) {
    await machine.idle(wait);
    if (!(obstacle = await look())) break;
  }
  return obstacle;
}

/** While some destinations fail, all that does not depend on them must get through. */
async function checkProgress(world: World, operator: Operator): Promise<void> {
  const missing = await waitUntil(world, async () => {
    const isBounded = ({ step }: Row) => world.parts.some(({ id, options }) => id === step && options?.max_outage);
    const overdue = (await operator.release()).find(isBounded);
    if (overdue) return `this waits beyond \`max_outage\`: ${JSON.stringify(overdue)}`;
    const letters = await operator.deadLetters();
    await operator.retry(letters.filter(({ step }) => !world.parts.some(({ id }) => id === step)));
    const dead = letters.map(({ step, record }) => nameOf(step, record));
    const { actual, expected } = await world.compare(
      true,
      (step, item) => world.destinations.refuses(step, item.k) || dead.includes(nameOf(step, item)),
    );
    return missingFrom(actual, expected);
  });
  if (missing) throw new Violation("progress", "records do not get past the trouble of others", missing);
  await checkStatuses(world, false);
}

interface Obstacle {
  is: "stored" | "missing" | "uncounted";
  detail: string;
}

async function workLeft(world: World, operator: Operator): Promise<Obstacle | undefined> {
  const { flows } = (await world.cluster.admin("GET", "/status")).body;
  const busy = flows.find(({ name, backlog, state }: Row) => name !== WATCHER && (backlog > 0 || state === "degraded"));
  const waiting = await operator.release(), letters = await operator.deadLetters();
  await operator.retry(letters);
  if (busy) {
    return { is: "stored", detail: `${busy.name} is ${busy.state} (${busy.detail}) with ${busy.backlog} events` };
  }
  const [stored] = [...waiting, ...letters];
  if (stored) return { is: "stored", detail: JSON.stringify(stored) };
  const { actual, expected, passages } = await compareAll(world, operator, true),
    missing = missingFrom(actual, expected);
  if (missing) return { is: "missing", detail: missing };
  // Counts are those of one process.
  if (world.cluster.processes.length > 1) return;
  const detail = miscounted(world.flow, Object.assign({}, ...flows.map(({ steps }: Row) => steps)), passages);
  return detail ? { is: "uncounted", detail } : undefined;
}

async function compareAll(world: World, { pokes }: Operator, isServing: boolean): Promise<Comparison> {
  const comparison = await world.compare(isServing);
  for (const watcher of world.flow.watchers.map((name) => WATCHERS[name])) {
    const lines = await readFiles(world.folder, WATCHER, isServing);
    if (!watcher.expected) continue;
    comparison.actual.set(WATCHER, lines.map(watcher.nameOf!));
    comparison.expected.set(WATCHER, watcher.expected(lines, pokes));
  }
  return comparison;
}

/** `isOver` says that nothing is left in the store. */
async function checkStatuses(world: World, isOver: boolean): Promise<void> {
  const { cluster, events, flow } = world, states = new Map<SentEvent, string>();
  await cluster.addresses(0);
  // Of two events with the same records, it is not known whose went on.
  const isAlone = (event: SentEvent) => events.filter(({ items }) => items[0].e === event.items[0].e).length === 1;
  for (const event of events.filter((event) => event.id && isAlone(event))) {
    const { status, body } = await cluster.admin("GET", `/events/${event.id}`);
    if (status !== 200) throw new Violation("status", "an event is unknown", `${event.id}: ${body.error}`);
    states.set(event, body.state);
  }
  const { passages, actual } = await world.compare(true);
  for (const [event, state] of states) {
    if (isOver) checkEnding(flow, event, state, passages);
    else checkEnded(flow, event, state, passages, actual);
  }
  if (!isOver || events.length % 4 > 0) return;
  for (const id of [`${MAIN}:misspelt:0`, `${MAIN}:hook:999`]) {
    const { status, body } = await cluster.admin("GET", `/events/${id}`);
    if (status !== 404) throw new Violation("status", "an event that never was has a status", `${id}: ${body.state}`);
  }
}
