import { resolve } from "node:path";
import { quote, WORK } from "./measure.ts";

export const DENO = quote(Deno.execPath());

/** The bundle, started through its first line as users do. */
export const BUNDLE = resolve(Deno.env.get("SOHARA_BIN") ?? `${import.meta.dirname}/../dist/sohara.js`);
export const SOHARA = quote(BUNDLE);

/** Writes a flow into the work folder and gives its name. `rest` is more top-level YAML. */
export function flowFile(name: string, steps: string[], rest = ""): string {
  Deno.writeTextFileSync(`${WORK}/${name}.yaml`, `steps:\n${steps.map((step) => `  - ${step}\n`).join("")}${rest}\n`);
  return `${name}.yaml`;
}

/** Prints a row of a Markdown table. */
export function printRow(cells: string[], isHeader = false): void {
  console.log(`| ${cells.join(" | ")} |`);
  if (isHeader) console.log(`| --- |${" ---: |".repeat(cells.length - 1)}`);
}
