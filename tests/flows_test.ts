import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { ROOT, scratch, shell, sohara } from "./support/cli.ts";

Deno.test("every example has tests that pass, and no warning", async () => {
  const [tested, checked] = await Promise.all(["test", "check"].map((verb) => sohara([verb, "flows"], { cwd: ROOT })));
  assert.equal(tested.code, 0, tested.stdout + tested.stderr);
  assert.doesNotMatch(tested.stdout, /no tests/);
  assert.equal(checked.stderr, "");
});

for (const { name } of Deno.readDirSync(`${ROOT}/flows`)) {
  if (!name.endsWith(".yaml")) continue;
  const command = /^# +(sohara run .*)/m.exec(Deno.readTextFileSync(`${ROOT}/flows/${name}`))?.[1];

  Deno.test({ name: `the first command in ${name} writes records`, ignore: !command }, async () => {
    using folder = scratch();
    cpSync(`${ROOT}/flows`, folder.cwd, { recursive: true });
    const { code, stderr } = await shell(`${command} --verbose`, folder);
    assert.equal(code, 0, stderr);
    assert.match(stderr, /, wrote [1-9]/);
  });
}
