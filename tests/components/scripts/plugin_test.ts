import assert from "node:assert/strict";
import { run } from "./support.ts";

const PLUGIN = `const { registerStep } = require("sohara");
  registerStep("source", "count", function* (ctx) { for (let n = 0; n < ctx.options.to; n++) yield { n } }, { options: { to: 3 } });
  registerStep("transform", "scale", (record, { options, step }) => ({ n: record.n * options.by, type: step.type }), { options: { by: 2 } });
  registerStep("sink", "save", (record) => sohara.file.write("last.json", record));`;

const withPlugin = (steps, code = PLUGIN) =>
  run(steps, { files: { "steps.js": code }, flow: { plugins: ["steps.js"] } });

Deno.test("a flow uses the types of its plugins, with their options and grants", async () => {
  const steps = [{ type: "count", to: 2 }, { type: "scale" }, { type: "scale", config: { by: 10 } }];
  const { out } = await withPlugin([...steps, { type: "save", allow: ["file.write"] }]);
  assert.deepEqual(out, ['{"n":0,"type":"scale"}', '{"n":20,"type":"scale"}']);
  assert.match(
    (await withPlugin([{ type: "count" }, { type: "save" }])).error,
    /steps.js:4: .* the grant "file.write"/,
  );
});

Deno.test("the checker knows a plugin's types and options, for that flow alone", async () => {
  await assert.rejects(withPlugin([{ type: "scael" }]), /unknown type "scael". Did you mean "scale"/);
  await assert.rejects(withPlugin([{ type: "scale", bye: 1 }]), /unknown key "bye". Did you mean "by"/);
  await assert.rejects(run([{ type: "scale" }]), /unknown type "scale"/);
});

Deno.test("a plugin's type takes the place of a built-in one of the same name", async () => {
  const code = "sohara.registerStep('transform', 'sample', (record) => record.set('own', true))";
  const { out } = await withPlugin([{ type: "count", to: 1 }, { type: "sample" }], `${PLUGIN}\n${code}`);
  assert.deepEqual(out, ['{"n":0,"own":true}']);
});

Deno.test("a faulty plugin is a fault of the flow", async () => {
  const faults = [
    ["\nlet = ;", /steps.js:2: SyntaxError/],
    ["", /adds no step type/],
    ["for (const _ of 'ab') sohara.registerStep('transform', 'twin', () => {})", /registered twice/],
    ["sohara.registerStep('filter', () => {})", /registerStep takes "source", "transform" or "sink"/],
    ["sohara.file.write('a', 'b')", /can't be used while a plugin loads/],
  ];
  for (const [code, message] of faults) {
    await assert.rejects(withPlugin([{ type: "noop" }], code), { name: "FlowError", message });
  }
});
