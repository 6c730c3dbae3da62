// A served flow that follows a file, and one that gets the file by a trigger, against a run on the same file. Each is
// timed as a whole process, which is stopped once the last record has been written.
//
//   deno task bundle && deno run -A bench/watching.ts [ROUNDS]

import { measure, METERED, shell, WORK } from "./measure.ts";
import { ordersFile } from "./orders.ts";
import { SOHARA } from "./report.ts";

const rounds = Number(Deno.args[0] ?? 3), input = ordersFile();
const STEPS = "  - filter: qty > 0\n  - file: out/all.csv\n";
const FLOWS = {
  run: `steps:\n  - file: inbox/orders.csv\n${STEPS}`,
  follow: `steps:\n  - { file: inbox/orders.csv, follow: true }\n${STEPS}`,
  trigger: `triggers:\n  - { type: file, path: inbox, settle: 0s }\nsteps:\n${STEPS}`,
};

for (const [name, flow] of Object.entries(FLOWS)) Deno.writeTextFileSync(`${WORK}/${name}.yaml`, flow);
Deno.mkdirSync(`${WORK}/inbox`);
Deno.linkSync(input, `${WORK}/inbox/orders.csv`);
shell(`${SOHARA} run run.yaml -q`);
const { size } = Deno.statSync(`${WORK}/out/all.csv`);

const served = (name: string) =>
  `${METERED} ${SOHARA} serve ${name}.yaml --admin off 2> /dev/null & meter=$!
  while kill -0 $meter && [ "$(stat -c %s out/all.csv 2> /dev/null)" != ${size} ]; do sleep 0.02; done
  kill $(pgrep -P $meter); wait $meter`;
const commands = [`${METERED} ${SOHARA} run run.yaml -q --threads 1`, served("follow"), served("trigger")];
const results = measure(commands, rounds, () => shell("rm -rf out .sohara"));
console.table(Object.fromEntries(Object.keys(FLOWS).map((name, index) => [name, results[index]])));
