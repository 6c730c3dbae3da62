// Plays a scenario against `sohara run`. All its events are one input file, each stop or kill ends one try of the run,
// and commands then deal with the records that the run has stored.
import { MAIN } from "./flow_files.ts";
import { sleep } from "./machine.ts";
import { itemsOf } from "./model.ts";
import type { Row } from "./outputs.ts";
import { checkCalls, checkOutputs } from "./rules.ts";
import type { Scenario } from "./scenario.ts";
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
  const left = await releaseAll(world, file);
  if (left) throw new Violation("place", "a record never leaves the store", JSON.stringify(left));
  const { actual, expected, passages } = await world.compare(false);
  await world.check(() => checkOutputs(actual, expected));
  await world.check(() => checkCalls(destinations.calls, cluster.kills, passages));
}

/** Retries, approves and wakes until the store is empty, or gives a record that stays. */
async function releaseAll(world: World, file: string): Promise<Row | undefined> {
  const has = (type: string) => world.parts.some((part) => part.type === type);
  const list = async (name: string): Promise<Row[]> => JSON.parse(await command(world, [name, file, "--json"]));
  let left;
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const letters = world.destinations.calls.length > 0 ? await list("dead-letters") : [];
    for (const { step, record, error } of letters) world.checkFailed(step, record, error);
    if (letters.length > 0) await command(world, ["dead-letters", file, "retry", "--all"]);
    const approvals = has("approve") ? await list("approvals") : [];
    for (const by of approvals.length > 0 ? ["ana", "ben"] : []) {
      await command(world, ["approve", file, "--as", by, ...approvals.flatMap(({ id }) => ["--id", id])]);
    }
    const waiting = has("wait for a signal") ? await list("signal") : [];
    if (waiting.length > 0) await command(world, ["signal", file, "go", "--all"]);
    if (!([left] = [...letters, ...approvals, ...waiting], left)) break;
  }
  return left;
}

/** Gives what the command prints. */
async function command({ cluster }: World, args: string[]): Promise<string> {
  const { exited, stdout, stderr } = cluster.spawn(args);
  if (await exited === 0) return stdout.join("\n");
  throw new Violation("progress", `\`${args[0]}\` fails`, stderr.slice(-8).join("\n"));
}
