import assert from "node:assert/strict";
import fc from "fast-check";
import { numbered, program, python, run } from "./support.ts";

/** What a record can do to its child. The first three harm the record only while it is sent for the first time. */
const PASSING = ["kill once", "twice once", "text once"], LASTING = ["raise", "kill", "text", "error", "twice", "none"];

const BODY = `fault = r.pop("fault", "")
if fault.endswith(" once"):
  fault = "" if os.path.exists(str(n)) else fault[:-5]
  open(str(n), "w").close()
if fault == "raise": raise ValueError(n)
if fault == "kill": os.kill(os.getpid(), 9)
if fault == "text": print("debug")
if fault == "twice": say(r)
if fault == "none": continue
if fault == "error": r = {"$error": "no"}`;

Deno.test("whatever some records do to their child, each other record gets its own answer, once and in order", async () => {
  const faults = fc.array(fc.tuple(fc.nat(299), fc.constantFrom(...PASSING, ...LASTING)), {
    minLength: 1,
    maxLength: 4,
  });
  await fc.assert(
    fc.asyncProperty(
      faults,
      fc.constantFrom(1, 3),
      async (list, concurrency) => {
        const faultOf = new Map(list),
          input = numbered(300).map((_, n) => JSON.stringify({ n, fault: faultOf.get(n) }));
        const step = python(program(BODY), { concurrency, on_error: "continue" });
        const { out, error } = await run([step, { map: { line: "meta('line')" } }], { input });
        const records = out.map((line) => JSON.parse(line)), passed = records.map(({ n }) => n);
        assert.deepEqual([error, records.filter(({ n, line }) => line !== n + 1)], [undefined, []]);
        // A record with a passing fault fails if it happens to be alone the first time.
        const isDue = (n) => !faultOf.has(n) || (PASSING.includes(faultOf.get(n)) && passed.includes(n));
        assert.deepEqual(passed, input.map((_, n) => n).filter(isDue));
      },
    ),
    { seed: Number(Deno.env.get("SEED") ?? 21), numRuns: Number(Deno.env.get("RUNS") ?? 8), endOnFailure: true },
  );
});
