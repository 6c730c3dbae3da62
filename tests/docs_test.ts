// Runs the examples in README.md and docs/*.md. Each page gets a scratch folder that starts with a copy of flows/, and
// its fenced blocks are taken from top to bottom:
//
//   ```csv title="people.csv"   is written to that file (in any language; name the file in the text above it too).
//   ```console                  holds lines that start with "$ ", each followed by what it prints on stdout and stderr.
//                               Bash runs each one. It must succeed, unless it ends in a comment such as "# exits 2".
//                               In the output "…" matches anything, and any duration matches any other.
//   ```yaml                     without a title must pass the checker if it has top-level "steps:".
//
// Nothing else is run: use ```sh for commands that install or serve, and ```yaml fragment for a part of a flow.
import assert from "node:assert/strict";
import { cpSync, existsSync, globSync } from "node:fs";
import { join } from "node:path";
import { ROOT, scratch, shell, sohara } from "./support/cli.ts";

const FENCE = /^```(\w+)(.*)\n([^]*?)^```$/gm;
const DURATION = /\b\d+(\.\d+)?m?s\b/g;
const NAMED_PAGE = /\bdocs\/[\w-]+\.md(#[\w-]+)?/g;

const pages = globSync("docs/*.md", { cwd: ROOT }).sort();

for (const page of ["README.md", ...pages]) {
  const text = Deno.readTextFileSync(join(ROOT, page));

  Deno.test(`the examples in ${page} do what it says`, async () => {
    using folder = scratch();
    cpSync(join(ROOT, "flows"), folder.path("flows"), { recursive: true });
    Deno.symlinkSync(ROOT, folder.path("sohara"));
    for (const [, language, attributes, body] of text.matchAll(FENCE)) {
      const title = /title="(.+?)"/.exec(attributes)?.[1];
      if (title) folder.write(title, body);
      else if (language === "console") await runSession(body, folder);
      else if (language === "yaml" && !attributes && /^steps:/m.test(body)) await checkFlow(body, folder);
    }
  });

  Deno.test(`the links in ${page} lead to files and headings`, () => {
    const prose = text.replace(FENCE, "").replace(/`.*?`/g, "");
    const links = Array.from(prose.matchAll(/\]\((?!\w+:)([^)]+)\)/g), ([, target]) => target);
    assert.deepEqual(links.filter((link) => !exists(link.startsWith("#") ? page + link : join(page, "..", link))), []);
  });
}

Deno.test("the README lists every page", () => {
  const manual = Deno.readTextFileSync(join(ROOT, "README.md")).split("## Manual")[1];
  assert.deepEqual(pages.filter((page) => !manual.includes(`(${page})`)), []);
});

// The links in the details of steps are checked where they end up, in docs/steps.md.
Deno.test("the pages that code and example flows name exist", () => {
  const files = globSync("{src,tests,scripts,bench,flows}/**/*.{ts,tsx,js,yaml}", { cwd: ROOT });
  const named = files.flatMap((file) => Deno.readTextFileSync(join(ROOT, file)).match(NAMED_PAGE) ?? []);
  assert.ok(named.length > 0);
  assert.deepEqual(named.filter((link) => !exists(link)), []);
});

/** `link` is a path from the root, perhaps with the anchor that GitHub gives a heading. */
function exists(link) {
  const [path, anchor] = link.split("#");
  if (!existsSync(join(ROOT, path))) return false;
  if (anchor === undefined) return true;
  const headings = Deno.readTextFileSync(join(ROOT, path)).replace(FENCE, "").matchAll(/^#+ (.*)/gm);
  return headings.some(([, title]) => title.toLowerCase().replace(/[^\w -]/g, "").replaceAll(" ", "-") === anchor);
}

async function runSession(session, folder) {
  for (const entry of session.split(/^\$ /m).slice(1)) {
    const [, command, expected] = /^((?:.*\\\n)*.*)\n([^]*)$/.exec(entry);
    const { code, stdout } = await shell(`exec 2>&1\n${command}`, { cwd: folder.cwd, env: { NO_COLOR: "1" } });
    const pattern = comparable(expected).split("…").map(RegExp.escape).join("[^]*");
    assert.ok(
      new RegExp(`^${pattern}$`).test(comparable(stdout)),
      `$ ${command}\n${stdout}\nThe page says:\n${expected}`,
    );
    assert.equal(code, Number(/# exits (\d+)$/.exec(command)?.[1] ?? 0), `the status of: ${command}`);
  }
}

function comparable(output) {
  return output.replace(DURATION, "0s").replace(/ +0s/g, " 0s").replace(/[ \r]+$/gm, "").trimEnd();
}

async function checkFlow(flow, folder) {
  folder.write("example.yaml", flow);
  const { code, stderr } = await sohara(["check", "example.yaml"], folder);
  assert.equal(code, 0, stderr);
}
