export { numbered, run } from "../scripts/support.ts";

/** The interpreter itself, as a launcher in front of it may take longer to start than a test does. */
export const PYTHON = new TextDecoder().decode(
  new Deno.Command("python3", { args: ["-c", "import sys; print(sys.executable)"] }).outputSync().stdout,
).trim();

/** A program that runs the body for each record `r`, whose number is `n`, and then answers with `r`. */
export function program(body = "", { before = "", flush = "True" } = {}) {
  return `import json, os, sys, time
def say(value): print(json.dumps(value), flush=${flush})
${before}
for line in sys.stdin:
  r = json.loads(line); n = r.get("n")
${body.replace(/^/gm, "  ")}
  say(r)
`;
}

/** A step that runs Python's code, with stdout buffered as it is by default. */
export function python(code, options = {}) {
  return { id: "py", type: "exec", command: [PYTHON, "-ESc", code], ...options };
}

export function isRunning(pid) {
  try {
    return !/^\d+ \(.*\) Z/.test(Deno.readTextFileSync(`/proc/${pid}/stat`));
  } catch {
    return false;
  }
}

/** A step whose child works on all its records at once, so that later ones overtake. `answer` is an expression in `r`. */
export function overtaking(answer, options = {}) {
  const code = `require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
    const r = JSON.parse(line);
    setTimeout(() => console.log(JSON.stringify(${answer})), 3 * (3 - r.n % 4));
  })`;
  return { id: "node", type: "exec", command: ["node", "-e", code], ...options };
}
