import { resolve } from "node:path";
import { type Measurement, quote, WORK } from "./measure.ts";

/** The command that runs a script of this repository from any folder. */
export const denoRun = (script: string): string =>
  `${quote(Deno.execPath())} run -A -q --config ${quote(`${import.meta.dirname}/../deno.json`)} ${quote(script)}`;

/** The bundle, started through its first line as users do. */
export const BUNDLE = resolve(Deno.env.get("SOHARA_BIN") ?? `${import.meta.dirname}/../dist/sohara.js`);
export const SOHARA = quote(BUNDLE);

/** Writes a flow into the work folder and gives its name. */
export function flowFile(name: string, steps: string[]): string {
  Deno.writeTextFileSync(`${WORK}/${name}.yaml`, `steps:\n${steps.map((step) => `  - ${step}\n`).join("")}`);
  return `${name}.yaml`;
}

/** Prints a row of a Markdown table. */
export function printRow(cells: string[], isHeader = false): void {
  console.log(`| ${cells.join(" | ")} |`);
  if (isHeader) console.log(`| --- |${" ---: |".repeat(cells.length - 1)}`);
}

export function printComparison(job: string, sohara: Measurement, peer: Measurement): void {
  const [ours, theirs] = [sohara, peer].map((each) => `${each.seconds.toFixed(2)} s, ${each.megabytes.toFixed(0)} MB`);
  console.log(`${job}: ${ours}; peer ${theirs}; ${(sohara.seconds / peer.seconds).toFixed(2)} times as long`);
}
