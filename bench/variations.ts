import { dataFile, WORK } from "./data.ts";
import { JOBS } from "./jobs.ts";
import { METERED, quote, shell } from "./measure.ts";
import { DENO, flowFile, SOHARA } from "./report.ts";

/** Two commands whose ratio says what one difference costs. */
export interface Variation {
  name: string;
  commands(): [base: string, varied: string];
}

const [{ steps }] = JOBS;
const orders = () => quote(dataFile("orders", "csv"));
const run = (flow: string, rest: string) => `${METERED} ${SOHARA} run ${flow} ${rest} --quiet`;
const mainJob = () => run(flowFile("job", steps), `${orders()} -o out/orders.jsonl`);
const sink = (name: string) => `{ id: ${name}, kind: sink, type: file, path: out/${name}.jsonl }`;

export const VARIATIONS: Variation[] = [
  {
    name: "a switch into three files",
    commands() {
      const cases = `[{ when: "qty < 10", to: small }, { when: "qty < 15", to: medium }]`;
      const routed = [
        ...steps,
        `{ type: switch, cases: ${cases}, default: large }`,
        ...["small", "medium", "large"].map(sink),
      ];
      return [mainJob(), run(flowFile("switch", routed), orders())];
    },
  },
  {
    name: "a checkpoint every second",
    commands: () => [
      mainJob(),
      run(flowFile("durable", steps, "checkpoint: { interval: 1s }"), `${orders()} -o out/orders.jsonl`),
    ],
  },
  {
    name: "three rows, against an empty script",
    commands() {
      Deno.writeTextFileSync(`${WORK}/empty.js`, "");
      shell(`head -4 ${orders()} > three.csv`);
      return [`${METERED} ${DENO} run --no-config empty.js`, run(flowFile("job", steps), "< three.csv")];
    },
  },
];
