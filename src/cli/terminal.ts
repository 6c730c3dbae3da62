const STYLES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 };
export type Style = keyof typeof STYLES;

/** Control characters other than tab and newline, and the characters that reorder bidirectional text. */
const UNSAFE = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;

/** Escapes the characters with which data could move the cursor, recolour the terminal or forge a message. */
export function escapeControls(text: string): string {
  return text.replace(UNSAFE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** Text in a style, which shows only on a terminal. */
export type Span = string | readonly [style: Style, text: string];

/** One of the standard streams, for text that people read. */
class TextOutput {
  constructor(readonly name: "stdout" | "stderr", readonly log: (line: string) => void) {}

  get isTerminal(): boolean {
    return Deno[this.name].isTerminal();
  }

  /** It is a terminal that understands escape sequences. */
  get isCapable(): boolean {
    return this.isTerminal && Deno.env.get("TERM") !== "dumb";
  }

  /** Writes a short text of our own as it is. */
  write(text: string): void {
    Deno[this.name].writeSync(new TextEncoder().encode(text));
  }

  /** Prints the spans as one line, with control characters escaped. */
  print(...spans: Span[]): void {
    const hasColour = this.isCapable && !Deno.noColor;
    const paint = (span: Span) => {
      if (typeof span === "string") return escapeControls(span);
      return hasColour ? `\x1b[${STYLES[span[0]]}m${escapeControls(span[1])}\x1b[0m` : escapeControls(span[1]);
    };
    this.log(spans.map(paint).join(""));
  }
}

export const stdout = new TextOutput("stdout", (line) => console.log(line));
export const stderr = new TextOutput("stderr", (line) => console.error(line));

/** For `--json`. What `escapeControls` escapes is valid in JSON text too. */
export function printJson(value: unknown): void {
  stdout.print(JSON.stringify(value, null, 2));
}
