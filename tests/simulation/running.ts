// Plays a scenario against `sohara run`. All its events are one input file, each stop or kill ends one try of the run,
// and commands then deal with the records that the run has stored.
import { archive } from "../support/archives.ts";
import type { Call } from "./destinations.ts";
import { MAIN } from "./flow_files.ts";
import { sleep } from "./machine.ts";
import { itemsOf, nameOf } from "./model.ts";
import type { Row } from "./outputs.ts";
import { checkCalls, checkOutputs } from "./rules.ts";
import { type Part, PARTS } from "./parts/mod.ts";
import { allParts, type Scenario } from "./scenario.ts";
import { Violation } from "./violation.ts";
import type { World } from "./world.ts";

/** A record is stored at most once for each part, and once for each refusal. */
const MOST_ROUNDS = 12;
const INTERRUPTED = 130;

export async function playRun(world: World, schedule: Scenario["schedule"]): Promise<void> {
  const { cluster, destinations, folder, flow } = world, file = `${folder}/${MAIN}.yaml`;
  const items = schedule.flatMap((action) => action.do === "send" ? itemsOf(action.event, action.size) : []);
  world.events.push({ items, isAccepted: true });
  const lines = items.map((item) => `${JSON.stringify(item)}\n`), half = lines.length >> 1;
  const halves = { "2.jsonl": lines.slice(half).join(""), "1.jsonl": lines.slice(0, half).join("") };
  if (flow.isZipped) Deno.writeFileSync(`${folder}/input.zip`, archive(halves));
  else Deno.writeTextFileSync(`${folder}/input.jsonl`, lines.join(""));

  const run = ["run", file, "--threads", "1", ...flow.checkpoint ? ["--resume"] : []];
  for (const action of schedule) {
    if (action.do === "fail") destinations.fail(action.step, action.fault);
    else if (action.do === "mend") destinations.mend((step) => step === action.step);
    else if ((action.do === "kill" || action.do === "stop") && flow.checkpoint) {
      const process = cluster.spawn(run);
      if (action.do === "kill") process.kill(3 * action.effects + 1);
      const timer = action.do === "stop" ? setTimeout(() => process.terminate(), action.after) : undefined;
      // A run that is interrupted commits nothing more, just as if it had been killed.
      if (await process.exited === INTERRUPTED) cluster.kills.push({ from: Date.now(), until: Date.now() });
      clearTimeout(timer);
      await sleep(action.downFor);
    }
  }
  await command(world, run);

  world.note("all faults end");
  destinations.mend();
  for (const left of await releaseAll(world, file)) {
    if (!(left.error && remembers(flow.parts, left.step))) {
      throw new Violation("place", "a record never leaves the store", JSON.stringify(left));
    }
    world.decided.dropped.push(nameOf(left.step, left.record));
  }
  pardonRegrouping(world);
  const { actual, expected, passages, undisturbed } = await world.compare(false);
  await world.check(() => checkOutputs(actual, expected));
  await world.check(() => world.bucket.checkUploads());
  await world.check(() => checkCalls(destinations.calls, cluster.kills, passages, undisturbed));
}

/**
 * A resumed run may fill a batch or a window of time with other records than the killed one did. What was sent of it
 * then goes out again under a new key, which is taken for the old one here unless it stands for another record too.
 */
function pardonRegrouping({ flow, cluster, destinations: { calls } }: World): void {
  const timed = allParts(flow.parts).filter(({ type }) => PARTS[type].gathers === "by time");
  const steps = timed.flatMap(({ id }) => behind(flow.parts, id)).map(({ id }) => id);
  const same = (a: Call, b: Call) => nameOf(a.step, a) === nameOf(b.step, b);
  for (const call of calls.filter(({ step }) => steps.includes(step))) {
    const first = calls.find((each) => same(each, call))!, sharing = calls.filter(({ key }) => key === call.key);
    const isAfterKill = cluster.kills.some(({ from, until }) => until >= first.time && from <= call.time);
    if (isAfterKill && sharing.every((each) => same(each, call))) call.key = first.key;
  }
}

/** The part with this id, and all that get its records. */
function behind(parts: Part[], step: string): Part[] {
  const index = parts.findIndex(({ id }) => id === step);
  return index < 0 ? parts.flatMap(({ branch }) => behind(branch ?? [], step)) : allParts(parts.slice(index));
}

/** Whether a step behind this one has forgotten the run, for which reason its dead letters may be refused a retry. */
function remembers(parts: Part[], step: string): boolean {
  return behind(parts, step).some(({ type }) => {
    const { needsEvent, isUnique, gathers } = PARTS[type];
    return needsEvent || isUnique || gathers ||
      ["state", "parallel call, join", "fill down", "sample of each"].includes(type);
  });
}

/** Retries, approves and wakes until that changes nothing, and gives the records that stay in the store. */
async function releaseAll(world: World, file: string): Promise<Row[]> {
  const has = (type: string) => world.parts.some((part) => part.type === type);
  const list = async (name: string): Promise<Row[]> => JSON.parse(await command(world, [name, file, "--json"]));
  const ids = (records: Row[]) => records.flatMap(({ id }) => ["--id", id]);
  for (let round = 0, last = "";; round++) {
    const letters = await list("dead-letters");
    const approvals = has("approve") ? await list("approvals") : [];
    const waiting = has("wait for a signal") ? await list("signal") : [];
    const stored = [...letters, ...approvals, ...waiting];
    if (stored.length === 0 || String(ids(stored)) === last || round === MOST_ROUNDS) return stored;
    last = String(ids(stored));

    for (const { step, record, error } of letters) world.checkFailed(step, record, error);
    for (const own of Map.groupBy(letters, ({ step }) => step).values()) {
      await world.cluster.spawn(["dead-letters", file, "retry", ...ids(own)]).exited;
    }
    for (const by of approvals.length > 0 ? ["ana", "ben"] : []) {
      await command(world, ["approve", file, "--as", by, ...ids(approvals)]);
    }
    if (waiting.length > 0) await command(world, ["signal", file, "go", "--all"]);
  }
}

/** Gives what the command prints. */
async function command({ cluster }: World, args: string[]): Promise<string> {
  const { exited, stdout, stderr } = cluster.spawn(args);
  if (await exited === 0) return stdout.join("\n");
  throw new Violation("progress", `\`${args[0]}\` fails`, stderr.slice(-8).join("\n"));
}
