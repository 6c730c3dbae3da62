import { join } from "pathe";
import flow from "../../flows/adults.yaml" with { type: "text" };
import people from "../../flows/people.csv" with { type: "text" };
import { SoharaError, UsageError } from "../util/errors.ts";
import { reasonOf } from "../util/paths.ts";
import type { Input } from "./command.ts";
import type { INIT } from "./declarations.ts";
import { stdout } from "./terminal.ts";
import { shellWord } from "./text.ts";

export default function init({ folder = "." }: Input<typeof INIT>): void {
  const flowPath = join(folder, "adults.yaml"), dataPath = join(folder, "people.csv");
  const taken = [flowPath, dataPath].find(exists);
  if (taken) throw new UsageError(`${taken} exists already, so nothing was written; name another folder`);
  try {
    Deno.mkdirSync(folder, { recursive: true });
    Deno.writeTextFileSync(flowPath, flow, { createNew: true });
    Deno.writeTextFileSync(dataPath, people, { createNew: true });
  } catch (cause) {
    throw new SoharaError(`cannot write to ${folder}: ${reasonOf(cause)}`, { cause });
  }
  stdout.print(`Wrote ${flowPath} and ${dataPath}. Try:\n`);
  stdout.print([
    "bold",
    `  sohara run ${shellWord(flowPath)} ${shellWord(dataPath)}\n  sohara test ${shellWord(flowPath)}`,
  ]);
}

function exists(path: string): boolean {
  try {
    return Boolean(Deno.lstatSync(path));
  } catch {
    return false;
  }
}
