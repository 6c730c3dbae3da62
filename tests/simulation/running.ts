// Plays a scenario against `sohara run`. All its events are one input file, each stop or kill ends one try of the run,
// and commands then deal with the records that the run has stored.
import { MAIN } from "./flow_files.ts";
import { sleep } from "./machine.ts";
import { itemsOf, nameOf } from "./model.ts";
import type { Row } from "./outputs.ts";
import { checkCalls, checkOutputs } from "./rules.ts";
import { type Part, PARTS } from "./parts.ts";
import { allParts, type Scenario } from "./scenario.ts";
import { Violation } from "./violation.ts";
import type { World } from "./world.ts";

/** A record is stored at most once for each part, and once for each refusal. */
const MOST_ROUNDS = 12;

export async function playRun(world: World, schedule: Scenario["schedule"]): Promise<void> {
  const { cluster, destinations, folder, flow } = world, file = `${folder}/${MAIN}.yaml`;
  const items = schedule.flatMap((action) => action.do === "send" ? itemsOf(action.event, action.size) : []);
  world.events.push({ items, isAccepted: true });
  Deno.writeTextFileSync(`${folder}/input.jsonl`, items.map((item) => `${JSON.stringify(item)}\n`).join(""));

  const run = ["run", file, "--threads", "1", ...flow.checkpoint ? ["--resume"] : []];
  for (const action of schedule) {
    if (action.do === "fail") destinations.fail(action.step, action.fault);
    else if (action.do === "mend") destinations.mend((step) => step === action.step);
    else if ((action.do === "kill" || action.do === "stop") && flow.checkpoint) {
      const process = cluster.spawn(run);
      if (action.do === "kill") process.kill(3 * action.effects + 1);
      const timer = action.do === "stop" ? setTimeout(() => process.terminate(), action.after) : undefined;
      await process.exited;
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
  const { actual, expected, passages } = await world.compare(false);
  await world.check(() => checkOutputs(actual, expected));
  await world.check(() => checkCalls(destinations.calls, cluster.kills, passages));
}

/** Whether a step behind this one has forgotten the run, for which reason its dead letters may be refused a retry. */
function remembers(parts: Part[], step: string): boolean {
  const index = parts.findIndex(({ id }) => id === step);
  if (index < 0) return parts.some(({ branch }) => branch && remembers(branch, step));
  return allParts(parts.slice(index)).some(({ type, options }) => {
    const { needsEvent, isUnique, gathers } = PARTS[type];
    return needsEvent || isUnique || gathers || type === "state" || options?.idempotency_key;
  });
}

/** Retries, approves and wakes until that changes nothing, and gives the records that stay in the store. */
async function releaseAll(world: World, file: string): Promise<Row[]> {
  const has = (type: string) => world.parts.some((part) => part.type === type);
  const list = async (name: string): Promise<Row[]> => JSON.parse(await command(world, [name, file, "--json"]));
  const ids = (records: Row[]) => records.flatMap(({ id }) => ["--id", id]);
  for (let round = 0, last = "";; round++) {
    const letters = world.destinations.calls.length > 0 ? await list("dead-letters") : [];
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
