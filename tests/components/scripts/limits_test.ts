import assert from "node:assert/strict";
import { numbered, run, transform } from "./support.ts";

const TIMEOUT = "the script ran for longer than its `timeout` of 200ms";
const MEMORY = "the script needs more than its `memory` of 16 MiB";
const DEEP = "the script's calls or values nest too deep; look for a recursion without end";

const RUNAWAYS = {
  "a loop that catches everything": ["for (;;) try { for (;;); } catch {}", `inline:3: ${TIMEOUT}`],
  "a loop in an async function": ["return (async () => { await 0; for (;;); })()", `inline:3: ${TIMEOUT}`],
  "promises without end": [
    "return (async () => { for (;;) await (async () => { for (;;); })().catch(() => {}) })()",
    TIMEOUT,
  ],
  "a regular expression": ["/^(a+)+$/.test('a'.repeat(50) + 'b')", `inline:3: ${TIMEOUT}`],
  "a slow built-in": ["'a'.repeat(3e6).indexOf('a'.repeat(1e5) + 'b')", TIMEOUT],
  "a long sleep": ["sohara.sleep('1h')", `inline:3: ${TIMEOUT}`],
  "recursion": ["(function f() { f() })()", `inline:3: ${DEEP}`],
  "deep syntax": ["eval('('.repeat(1e5))", DEEP],
  "large buffers": ["for (const all = [];;) all.push(new Uint8Array(1e6))", `inline:3: ${MEMORY}`],
  "small objects": ["for (let list;;) list = { list }", MEMORY],
  "running out of memory quietly": ["try { new Uint8Array(1e8) } catch {}", MEMORY],
  "a promise that nobody settles": ["return new Promise(() => {})", "the script awaits a promise that never settles"],
};

for (const [name, [code, message]] of Object.entries(RUNAWAYS)) {
  Deno.test(`only its own record fails on ${name}`, async () => {
    const body = `ctx.state.seen.push(record.n);
      if (record.n === 1) console.log("once");
      if (record.n === 4) { ${code} }
      return ctx.state`;
    const timeout = message.includes(TIMEOUT) ? "200ms" : "20s";
    const step = transform(body, { timeout, memory: "16MiB", on_error: "continue", state: { seen: [] } });
    const { out, logs, warnings } = await run([step], { input: numbered(6) });
    assert.deepEqual([out.length, out.at(-1), logs], [5, '{"seen":[0,1,2,3,5]}', ["once"]]);
    assert.equal(warnings.length, 1);
    assert.ok(warnings[0].startsWith("in.jsonl:5: ") && warnings[0].endsWith(message), warnings[0]);
  });
}

Deno.test("the timeout is for each call, not for a batch", async () => {
  const step = transform("for (const end = Date.now() + 60; Date.now() < end;); return record", { timeout: "400ms" });
  assert.deepEqual((await run([step], { input: numbered(10) })).out, numbered(10));
});

Deno.test("a record that is too large for the script fails alone", async () => {
  const input = ['{"n":0}', JSON.stringify({ text: "x".repeat(20e6) }), '{"n":1}'];
  const { out, warnings } = await run([transform("return record", { memory: "16MiB", on_error: "continue" })], {
    input,
  });
  assert.deepEqual([out, warnings], [numbered(2), [`in.jsonl:2: ${MEMORY}`]]);
});

Deno.test("timers fire while a script is busy, and an interrupt does not wait for it", async () => {
  const { status } = await run([transform("for (;;);", { timeout: "1h" })], {
    input: ["{}"],
    signal: AbortSignal.timeout(400),
  });
  assert.equal(status, "interrupted");
});
