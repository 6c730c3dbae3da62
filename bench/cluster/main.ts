// Sohara on three JetStream servers and on one Redis server, all on loopback. Arguments name the adapters and the
// scenarios to run; by default, all.
import { messageOf } from "../../src/util/errors.ts";
import { freezeOwner, killLeader, killOwner, underLoad } from "./faults.ts";
import { queueToFile, slowCalls } from "./rates.ts";
import { Rig, STORES } from "./rig.ts";

const SCENARIOS: Record<string, (rig: Rig) => Promise<string>> = {
  "queue": queueToFile,
  "slow-calls": slowCalls,
  "kill-node": (rig) => underLoad(rig, killOwner),
  "kill-leader": (rig) => underLoad(rig, killLeader),
  "freeze-owner": (rig) => underLoad(rig, freezeOwner),
};

const names = [...Object.keys(STORES), ...Object.keys(SCENARIOS)];
const unknown = Deno.args.find((name) => !names.includes(name));
if (unknown) {
  console.error(`there is no adapter or scenario "${unknown}"; there are ${names.join(", ")}`);
  Deno.exit(2);
}
for (const adapter of chosenOf(STORES)) {
  for (const name of chosenOf(SCENARIOS)) {
    await using rig = await Rig.start(adapter);
    const result = await SCENARIOS[name](rig).catch((error) => (Deno.exitCode = 1, `FAILED: ${messageOf(error)}`));
    console.log(`${adapter.padEnd(7)}${name.padEnd(14)}${result}`);
  }
}

function chosenOf(all: object): string[] {
  const chosen = Deno.args.filter((name) => name in all);
  return chosen.length > 0 ? chosen : Object.keys(all);
}
