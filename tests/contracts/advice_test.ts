import assert from "node:assert/strict";
import { withUsefulAdvice } from "../../src/contracts/advice.ts";
import { readOptions } from "../../src/formats/options.ts";
import { builtInRegistry } from "../../src/runtime/registry.ts";

const unset = (declared) => Object.fromEntries(Object.keys(declared).map((name) => [name, undefined]));
const reading = (options) => ({ options: { ...unset(readOptions), ...options } });

Deno.test("advice that is followed already goes, and the rest of the message stays whole", () => {
  const message = 'row "a. Set `ragged: true`" is short. Set `ragged: true` to fill it, or remove the row';
  assert.equal(withUsefulAdvice(message, reading({ ragged: false })), message);
  assert.equal(
    withUsefulAdvice(message, reading({ ragged: true })),
    'row "a. Set `ragged: true`" is short. Remove the row',
  );
  assert.equal(
    withUsefulAdvice("no; set `format: json` or `--from json`", reading({ format: "csv" })),
    "no; set `format: json`",
  );
  const encoding = "it is not UTF-8; set `encoding`";
  assert.equal(withUsefulAdvice(encoding, reading({ encoding: "gbk" })), "it is not UTF-8; change `encoding`");
  assert.equal(withUsefulAdvice(encoding, { options: {} }), "it is not UTF-8");
});

Deno.test("advice about the source needs a source that can take it", () => {
  const cause = '"1,5" is not a number', message = `${cause}. For a decimal comma, set \`decimal: ","\` on the source`;
  const shown = (...sources) => withUsefulAdvice(message, { options: {} }, sources);
  assert.equal(shown(reading({ path: ["a.csv"] }), { options: {} }), message);
  for (const source of [{ options: {} }, reading({ decimal: "," }), reading({ path: ["a.jsonl"] })]) {
    assert.equal(shown(source), cause);
  }
});

Deno.test("no type of step or trigger is advised a setting that it lacks or has", async () => {
  const registry = builtInRegistry();
  const types = [...await Promise.all(registry.entries().map(({ load }) => load())), ...await registry.loadTriggers()];
  const settings = { format: "parquet", compression: "gzip", decimal: ",", quotes: "none", encoding: "gbk" };
  let keptCount = 0;
  for (const { type, options: declared } of types) {
    for (const [name, value] of Object.entries(settings)) {
      const message = `it failed; set \`${name}: ${value}\``, options = unset(declared), option = declared[name];
      const isTaken = option !== undefined && (option.type.choices?.includes(value) ?? true);
      keptCount += Number(isTaken);
      assert.equal(
        withUsefulAdvice(message, { options, declared }),
        isTaken ? message : "it failed",
        `${type} ${name}`,
      );
      if (option) assert.equal(withUsefulAdvice(message, { options: { [name]: value }, declared }), "it failed");
    }
  }
  assert.ok(keptCount > 10);
});
