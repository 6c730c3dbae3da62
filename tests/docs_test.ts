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
import { cpSync } from "node:fs";
import { join } from "node:path";
import { ROOT, scratch, shell, sohara } from "./support/cli.ts";

const FENCE = /^```(\w+)(.*)\n([^]*?)^```$/gm;
const DURATION = /\b\d+(\.\d+)?m?s\b/g;

const docs = [...Deno.readDirSync(join(ROOT, "docs"))].map(({ name }) => `docs/${name}`);

for (const page of ["README.md", ...docs.filter((name) => name.endsWith(".md")).sort()]) {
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

  Deno.test(`the links in ${page} lead to files`, () => {
    const prose = text.replace(FENCE, "").replace(/`.*?`/g, "");
    for (const [, target] of prose.matchAll(/\]\((?!\w+:)([^)#]+)/g)) Deno.statSync(join(ROOT, page, "..", target));
  });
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
