// Times a flow on three rows beside an empty Deno script. No shell stands between, as its start would count for both.

import { median, WORK } from "./measure.ts";
import { BUNDLE, flowFile, printRow } from "./report.ts";

const ROUNDS = 51;

Deno.writeTextFileSync(`${WORK}/empty.js`, "");
Deno.writeTextFileSync(`${WORK}/three.csv`, "name,age,city\nAda,36,London\nBo,12,Rome\nChloé,18,Lyon\n");
const flow = flowFile("adults", [
  '{ type: filter, where: "age >= 18" }',
  '{ type: map, expr: { name: "upper(name)" } }',
]);

function milliseconds(program: string, ...args: string[]): number {
  const start = performance.now();
  const { success } = new Deno.Command(program, { args, cwd: WORK, stderr: "inherit" }).outputSync();
  if (!success) throw new Error(`${program} failed`);
  return performance.now() - start;
}

const rounds = Array.from({ length: ROUNDS }, () => [
  milliseconds("deno", "run", "--no-config", "empty.js"),
  milliseconds(BUNDLE, "run", flow, "three.csv", "--quiet"),
]);
const [empty, ours] = [0, 1].map((index) => median(rounds.map((round) => round[index])));
printRow(["Three rows, ms", "An empty Deno script, ms", "Ratio"], true);
printRow([ours.toFixed(1), empty.toFixed(1), (ours / empty).toFixed(2)]);
