import { type Place, SoharaError } from "../util/errors.ts";
import { blanked, secretSpansOf, type Span, withoutSecret } from "./literal_secrets.ts";

/** Text that nodes were read from. */
export interface SourceText {
  /** Absent for an argument of the command line. */
  file?: string;
  text: string;
  /** For one of several arguments: its place among them. */
  position?: number;
}

/** A position in a source text. It is `undefined` for a node that was built in code. */
export type SourceLocation = { source: SourceText; offset: number } | undefined;

/** A problem whose line and column have not yet been computed. */
export interface Fault {
  at: SourceLocation;
  message: string;
  step?: string;
}

/** An error or a warning of the checker. */
export interface Problem {
  message: string;
  step?: string;
  place?: Place;
  /** The line as written, and the index in it of what is wrong. */
  source?: { line: string; index: number };
}

/** A flow did not pass the checker. Nothing has run. */
export class FlowError extends SoharaError {
  override name = "FlowError";

  constructor(readonly problems: Problem[]) {
    super(formatProblems(problems));
  }
}

/** Thrown by the parts of the loader that can't go on with a value. */
export class InvalidValue extends SoharaError {
  constructor(message: string, readonly at: SourceLocation) {
    super(message);
  }
}

/** More problems than this don't help a reader, and a generated flow could have millions. */
export const MAX_PROBLEMS = 100;

/** Collects a flow's errors and warnings, so that all of them are reported at once. */
export class Diagnostics {
  readonly errors: Fault[] = [];
  readonly warnings: Fault[] = [];

  add(faults: Fault[], step?: string): void {
    for (const { at, message } of faults) this.error(at, message, step);
  }

  error(at: SourceLocation, message: string, step?: string): void {
    this.errors.push({ at, message, step });
  }

  warn(at: SourceLocation, message: string, step?: string): void {
    this.warnings.push({ at, message, step });
  }

  /** Runs `work`, and records a `InvalidValue` that it throws. */
  guard<T>(work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      return this.note(error);
    }
  }

  note(error: unknown, step?: string): undefined {
    if (!(error instanceof InvalidValue)) throw error;
    this.error(error.at, error.message, step);
  }
}

/** Sorts the faults by position in each file. A fault in a template shows once, however many steps use it. */
export function toProblems(faults: Fault[], mask: (text: string) => string): Problem[] {
  const distinct = new Map(
    faults.toReversed().map((fault) => {
      return [JSON.stringify([originOf(fault), fault.at?.offset ?? fault.step, fault.message]), fault];
    }),
  );
  const byFile = Map.groupBy([...distinct.values()].reverse(), originOf);
  const sorted = [...byFile.values()].flatMap((group) =>
    group.sort((a, b) => (a.at?.offset ?? 0) - (b.at?.offset ?? 0))
  )
    .sort((a, b) => (a.at?.source.position ?? 0) - (b.at?.source.position ?? 0));
  const problems = sorted.slice(0, MAX_PROBLEMS).map(({ at, message, step }): Problem => {
    if (!at) return { message: mask(message), step, place: undefined, source: undefined };
    const spans = secretSpans.getOrInsertComputed(at.source, ({ text }) => secretSpansOf(text));
    const secret = spans.find(({ start, end }) => start <= at.offset && at.offset < end);
    const shown = secret ? withoutSecret(message, at.source.text.slice(secret.start, secret.end)) : message;
    return { message: mask(shown), step, place: placeOf(at), source: excerpt(at, spans, mask) };
  });
  if (sorted.length > MAX_PROBLEMS) problems.push({ message: `${sorted.length - MAX_PROBLEMS} more are not shown` });
  return problems;
}

/** The file or the argument that a fault is in. */
function originOf({ at }: Fault): string | undefined {
  return at?.source.file ?? at?.source.text;
}

const secretSpans = new WeakMap<SourceText, Span[]>();
const lineStarts = new WeakMap<SourceText, number[]>();

export function placeOf(at: SourceLocation): Place | undefined {
  if (at?.source.file === undefined) return undefined;
  const { source, offset } = at;
  const starts = lineStarts.getOrInsertComputed(source, ({ text }) => {
    return [0, ...text.matchAll(/\n/g).map(({ index }) => index + 1)];
  });
  let line = 0;
  for (let step = 2 ** 22; step >= 1; step /= 2) if (starts[line + step] <= offset) line += step;
  return { file: at.source.file, line: line + 1, column: offset - starts[line] + 1 };
}

function excerpt(
  { source: { text }, offset }: NonNullable<SourceLocation>,
  secrets: Span[],
  mask: (text: string) => string,
): Problem["source"] {
  const start = text.slice(0, offset).lastIndexOf("\n") + 1, [after] = text.slice(offset).split("\n", 1);
  const upTo = (end: number) => mask(blanked(text, { start, end }, secrets));
  return { line: upTo(offset + after.length).trimEnd(), index: upTo(offset).length };
}

/** Each problem as `file:line:column: message`, with its line and a caret below. */
export function formatProblems(problems: Problem[], severity: "error" | "warning" = "error"): string {
  return problems.map(({ message, step, place, source }) => {
    const heading = (place ? `${place.file}:${place.line}:${place.column}: ` : "") +
      (severity === "warning" ? "warning: " : "") + (step === undefined ? "" : `step "${step}": `) + message;
    return source?.line ? `${heading}\n${underline(source.line, source.index)}` : heading;
  }).join("\n");
}

/** How much of a long line is shown on each side of the caret. */
const CONTEXT = 80;
/** Built on demand, since a regular expression literal would build its Unicode tables at start-up. */
const WIDE =
  "[\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Hangul}\\p{Emoji_Presentation}\u3000-\u303f\uff01-\uff60]";

function underline(line: string, index: number): string {
  const before = (index > CONTEXT ? "…" : "") + line.slice(Math.max(0, index - CONTEXT), index);
  const after = line.slice(index, index + CONTEXT) + (line.length > index + CONTEXT ? "…" : "");
  return `  ${before}${after}\n  ${before.replace(new RegExp(WIDE, "gu"), "  ").replace(/[^\t]/g, " ")}^`;
}
