import type { LogLevel, StepContext } from "../../contracts/context.ts";

const LINES_AT_ONCE = 200, LINES_A_SECOND = 20;
const LONGEST_LINE = 2000;
/** A line is masked before it is cut, so more of it is kept until then. */
const LONGEST_KEPT = 64 * 2 ** 10;

/** Logs what a step's children print and what happens to them, at a bounded rate. */
export class ChildLog {
  #allowance = LINES_AT_ONCE;
  #refilledAt = performance.now();
  #dropped = 0;
  readonly #warned = new Set<string>();

  constructor(readonly context: StepContext) {}

  write(level: LogLevel, message: string): void {
    const now = performance.now();
    this.#allowance = Math.min(this.#allowance + (now - this.#refilledAt) * LINES_A_SECOND / 1000, LINES_AT_ONCE);
    this.#refilledAt = now;
    // Once lines are dropped, they go on being so for a second, or every other line would be a count.
    if (this.#allowance < (this.#dropped > 0 ? LINES_A_SECOND : 1)) return void this.#dropped++;
    this.#allowance--;
    this.flush();
    this.context.log(level, this.excerpt(message, LONGEST_LINE));
  }

  warnOnce(message: string): void {
    if (!this.#warned.has(message)) this.context.log("warn", message);
    this.#warned.add(message);
  }

  /** Says how many lines were dropped. */
  flush(): void {
    if (this.#dropped > 0) this.context.log("warn", `left out ${this.#dropped} lines, as the program prints so many`);
    this.#dropped = 0;
  }

  /** The start of a child's text, without secrets or control characters. */
  excerpt(text: string, length = 200): string {
    const masked = this.context.host.mask(text.slice(0, LONGEST_KEPT)).replace(/(?!\t)\p{Cc}/gu, "");
    return masked.length > length ? `${masked.slice(0, length)}…` : masked;
  }
}

/** The lines that are not blank. The end of one that is very long is left out. */
export async function* linesOf(stream: ReadableStream<Uint8Array>): AsyncGenerator<string[]> {
  const decoder = new TextDecoder();
  let rest = "";
  for await (const chunk of stream) {
    const lines = (rest + decoder.decode(chunk, { stream: true })).split(/[\r\n]/);
    rest = lines.pop()!.slice(0, LONGEST_KEPT);
    yield lines.filter((line) => line.trim());
  }
  if (rest.trim()) yield [rest];
}
