import type { LogEntry } from "../contracts/context.ts";
import { messageOf, SoharaError, UsageError } from "../util/errors.ts";
import { FlowError, formatProblems, type Problem } from "../flow/problems.ts";
import { EXIT } from "./command.ts";
import { type Span, stderr } from "./terminal.ts";

/** Tells the user what went wrong, and gives the exit status for it. */
export function reportError(error: unknown, isDebug: boolean): number {
  // A line that starts with its place is one that editors can jump to.
  if (error instanceof FlowError && error.problems[0].place) stderr.print(error.message);
  else stderr.print(["red", "error: "], messageOf(error));

  if (isDebug) stderr.print(["dim", Deno.inspect(error)]);
  else if (!(error instanceof SoharaError)) stderr.print("Run it again with --debug to see where that happened.");
  return error instanceof FlowError || error instanceof UsageError ? EXIT.misuse : EXIT.failure;
}

export function reportWarnings(warnings: Problem[]): void {
  if (warnings.length > 0) stderr.print(["yellow", formatProblems(warnings, "warning")]);
}

export interface Verbosity {
  quiet?: boolean;
  debug: boolean;
}

export function isLogged({ level }: LogEntry, { quiet, debug }: Verbosity): boolean {
  return debug || (quiet ? level === "error" : level !== "debug");
}

const LEVEL_LABELS: Record<LogEntry["level"], Span> = {
  debug: ["dim", "debug: "],
  info: "",
  warn: ["yellow", "warning: "],
  error: ["red", "error: "],
};

/** An entry is one line, so that data with a line break in it can't pass for another entry. */
export function reportEntry({ level, step, message }: LogEntry): void {
  stderr.print(LEVEL_LABELS[level], ["dim", step ? `${step}: ` : ""], message.replaceAll("\n", "\\n"));
}
