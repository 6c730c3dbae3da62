const WIDTH = 100;

/** Breaks each line of `text` between words. The first line starts with `lead`, and the others are indented to match. */
export function wrap(text: string, lead = ""): string {
  const room = Math.max(WIDTH - lead.length, 40);
  const lines = text.replace(new RegExp(`(?=.{${room + 1}})(.{1,${room}}) +`, "g"), "$1\n").split("\n");
  return lines.map((line, index) => ((index ? " ".repeat(lead.length) : lead) + line).trimEnd()).join("\n");
}

/** An indented list of terms, each with its meaning beside it. */
export function definitions(entries: readonly (readonly [term: string, meaning: string])[], width = 0): string {
  const widest = Math.max(width, ...entries.map(([term]) => term.length));
  return entries.map(([term, meaning]) => wrap(meaning, `  ${term.padEnd(widest)}  `)).join("\n");
}
