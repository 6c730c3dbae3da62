import type { Outcome } from "../contracts/outcome.ts";
import { displayPath } from "../util/paths.ts";
import type { Plan } from "../contracts/plan.ts";
import type { Span } from "./terminal.ts";
import { formatCount, plural, shellWord } from "./text.ts";

/** A command on the same flow and data folder, ready to be pasted. */
export function commandFor(
  name: string,
  plan: Pick<Plan, "file">,
  data: string | undefined,
  ...more: string[]
): string {
  const words = ["sohara", name, displayPath(plan.file!), ...more, ...data === undefined ? [] : ["--data", data]];
  return words.map(shellWord).join(" ");
}

/** For the end of a summary line: what a run left in the store, and the commands that list it. */
export function storedRecordHints(plan: Plan, { status, steps, parked, deadLetters }: Outcome, data?: string): Span[] {
  const approvals = plan.steps.reduce(
    (sum, { id, type }) => sum + (type === "approve" && steps.get(id)?.parked || 0),
    0,
  );
  const advice = (command: string) =>
    plan.file === undefined
      ? "only a flow file can list them; run it with -e and --save"
      : commandFor(command, plan, data);
  const note = (count: number, what: string, command: string): Span[] =>
    count > 0 ? ["; ", ["yellow", what], ` (${advice(command)})`] : [];
  const dead = note(deadLetters, plural(deadLetters, "dead letter"), "dead-letters");
  if (status !== "succeeded") return dead;
  return [
    ...note(approvals, `${formatCount(approvals)} waiting for approval`, "approvals"),
    ...note(parked - approvals, `${formatCount(parked - approvals)} waiting`, "signal"),
    ...dead,
  ];
}
