// Each case in the golden file is a title, a flow and what the checker says of it. Run with UPDATE_GOLDEN=1 to rewrite
// what it says, then read the difference.
import assert from "node:assert/strict";
import { check, report } from "./support.ts";

const GOLDEN = new URL("../fixtures/flow_messages.txt", import.meta.url);

const cases = [...Deno.readTextFileSync(GOLDEN).matchAll(/^=== (.*)\n([^]*?)^-->\n([^]*?)(?=^=== |$(?![^]))/gm)];
const said = await Promise.all(cases.map(([, , flow]) => report(check(flow, { env: { TOKEN: "s3cret-token" } }))));

if (Deno.env.has("UPDATE_GOLDEN")) {
  Deno.writeTextFileSync(
    GOLDEN,
    cases.map(([, title, flow], i) => `=== ${title}\n${flow}-->\n${said[i]}\n`).join("\n"),
  );
} else {
  cases.forEach(([, title, , expected], i) => Deno.test(title, () => assert.equal(said[i], expected.trimEnd())));
}
