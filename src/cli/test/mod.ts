import { UsageError } from "../../util/errors.ts";
import type { Plan } from "../../contracts/plan.ts";
import { flowFiles } from "../../flow/files.ts";
import type { FlowTest } from "../../flow/mod.ts";
import { builtInRegistry } from "../../runtime/registry.ts";
import { EXIT, type Input } from "../command.ts";
import type { TEST } from "../declarations.ts";
import { reportError } from "../report.ts";
import { type Span, stdout } from "../terminal.ts";
import { loadWithoutEnv } from "../unset_env.ts";
import { diffRecords } from "./diff.ts";
import { runTestCase, type TestRun } from "./case.ts";

export default async function test({ flows, only = "", debug, ...input }: Input<typeof TEST>): Promise<number> {
  let status: number = EXIT.success, passed = 0, failed = 0;
  for (const file of flowFiles(flows)) {
    const loaded = await loadWithoutEnv(file, { registry: builtInRegistry(), vars: input.var }).catch((error) => {
      status = reportError(error, debug);
    });
    if (!loaded) continue;
    stdout.print(["bold", file], loaded.tests.length > 0 ? "" : ": no tests");
    if (loaded.unset.length > 0) stdout.print(["dim", `  made-up values stand in for ${loaded.unset.join(", ")}`]);
    for (const each of loaded.tests.filter(({ name }) => name.includes(only))) {
      const faults = await faultsOf(loaded.plan, each);
      const where = faults.length > 0 && each.place ? ` (${each.place.file}:${each.place.line})` : "";
      stdout.print(faults.length > 0 ? ["red", "  FAIL "] : ["green", "  ok   "], each.name, ["dim", where]);
      for (const line of faults) stdout.print("       ", line);
      if (faults.length > 0) failed++;
      else passed++;
    }
  }
  if (passed + failed > 0) stdout.print("\n", [failed ? "red" : "green", `${passed} passed, ${failed} failed`]);
  else if (status === EXIT.success) {
    throw new UsageError(
      only ? `no test has "${only}" in its name` : "there is nothing to run; add `tests:` to the flow",
    );
  }
  return Math.max(status, failed ? EXIT.failure : EXIT.success);
}

/** Lines that say why the test fails; none if it passes. */
async function faultsOf(plan: Plan, test: FlowTest): Promise<Span[]> {
  try {
    return failuresOf(test, await runTestCase(plan, test));
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    return [error.message];
  }
}

function failuresOf({ expect }: FlowTest, { outcome: { error }, written }: TestRun): Span[] {
  if (expect.error !== undefined && !error?.message.includes(expect.error)) {
    return [`expected an error with "${expect.error}", but ${error ? `got: ${error.message}` : "the run succeeded"}`];
  }
  if (error && expect.error === undefined) return [error.message];
  return [...expect.records].flatMap(([sink, records]) => {
    const diff = diffRecords(records, written.get(sink)!);
    return diff.length > 0 ? [`${sink} (- expected, + actual):`, ...diff] : [];
  });
}
