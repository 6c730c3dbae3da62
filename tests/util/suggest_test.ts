import assert from "node:assert/strict";
import { didYouMean } from "../../src/util/suggest.ts";

const KNOWN = ["str", "min", "id", "name", "date", "limit", "filter", "group_by", "timestamp", "max_items"];

Deno.test("a slip of the fingers is put right", () => {
  const slips = { nmae: "name", idd: "id", ID: "id", limt: "limit", gilter: "filter", groupBy: "group_by" };
  for (const [word, meant] of Object.entries({ ...slips, timstamp: "timestamp", timestmpa: "timestamp" })) {
    assert.equal(didYouMean(word, KNOWN), ` Did you mean "${meant}"?`);
  }
});

Deno.test("another word gets no guess", () => {
  for (const word of ["sqrt", "std", "sin", "ip", "x", "", "rate", "game", "list", "folder", "timezone"]) {
    assert.equal(didYouMean(word, KNOWN), "", word);
  }
});
