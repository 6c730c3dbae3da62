import assert from "node:assert/strict";
import { masker } from "../../src/data/secrets.ts";
import { checkFlow } from "../../src/flow/mod.ts";
import { builtInRegistry } from "../../src/runtime/registry.ts";
import { report } from "./support.ts";

const problemsOf = (trigger) =>
  report(checkFlow(`triggers:\n  - type: http\n    ${trigger}\nsteps: [{ type: noop }]`, {
    registry: builtInRegistry(),
    env: {},
  }));

Deno.test("the checker shows no credential that a flow spells out", async () => {
  const triggers = [
    "auth: { basic: { user: a, password: hunter2 }, bogus: 1 }",
    "auth: { basic: { user: a, pasword: hunter2 } }",
    `auth: { bogus: 1, hmac: { scheme: github, secret: "a, b: hunter2" } }`,
    "auth: { bogus: 1, bearer: [first, 'hunter2'] }",
    "auth: { bearer: hunter2",
    "auth: hunter2",
    "auth:\n      bearer:\n        - abc\n        - 'hunter2' x",
    "auth:\n      basic:\n        user: a\n        password: x hunter2: y: z",
  ];
  for (const trigger of triggers) {
    const problems = await problemsOf(trigger);
    assert.match(problems, /^flow:\d+/, trigger);
    assert.doesNotMatch(problems, /hunter2/);
  }
});

Deno.test("the rest of such a line shows, with the caret in its place", async () => {
  const [, line, caret] = (await problemsOf("auth: { bearer: a-long-secret, bogus: 1 }")).split("\n");
  assert.deepEqual([line.trim(), caret.indexOf("^")], ["auth: { bearer: ***, bogus: 1 }", line.indexOf("bogus")]);
  assert.match(await problemsOf('auth: { bearer: "${env:NONE}" }'), /bearer: "\$\{env:NONE\}"/);
});

Deno.test("an XML element that is named as a credential is masked", () => {
  assert.equal(
    masker([])('<a><user>u</user><w:Password Type="t">p</w:Password><token><![CDATA[<x>]]></token><secret/>ok</a>'),
    '<a><user>u</user><w:Password Type="t">***</w:Password><token>***</token><secret/>ok</a>',
  );
});
