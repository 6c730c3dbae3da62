// Sohara on a three-server JetStream cluster, all on loopback. Arguments name the scenarios to run; by default, all.
import { messageOf } from "../../src/util/errors.ts";
import { freezeOwner, killLeader, killOwner, underLoad } from "./faults.ts";
import { queueToFile, slowCalls } from "./rates.ts";

const SCENARIOS: Record<string, () => Promise<string>> = {
  "queue": queueToFile,
  "slow-calls": slowCalls,
  "kill-node": () => underLoad(killOwner),
  "kill-leader": () => underLoad(killLeader),
  "freeze-owner": () => underLoad(freezeOwner),
};

const names = Object.keys(SCENARIOS), unknown = Deno.args.find((name) => !names.includes(name));
if (unknown) {
  console.error(`there is no scenario "${unknown}"; the scenarios are ${names.join(", ")}`);
  Deno.exit(2);
}
for (const name of Deno.args.length > 0 ? Deno.args : names) {
  const result = await SCENARIOS[name]().catch((error) => (Deno.exitCode = 1, `FAILED: ${messageOf(error)}`));
  console.log(`${name.padEnd(14)}${result}`);
}
