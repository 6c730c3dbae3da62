/** The width of the terminal that stdout is, or `undefined` if it is none. */
export function terminalWidth(): number | undefined {
  if (!Deno.stdout.isTerminal()) return undefined;
  // A terminal that nobody has given a size reports 0.
  return Deno.consoleSize().columns || Number(Deno.env.get("COLUMNS")) || 80;
}
