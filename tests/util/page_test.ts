import assert from "node:assert/strict";
import fc from "fast-check";
import { pageAcross, pageIn } from "../../src/util/page.ts";

const NAMES = ["a", "a:b", "a%3Ab", "1", "10"];

Deno.test("pages across lists give each item once, and only the last is short", async () => {
  const sizes = fc.array(fc.nat(4), { maxLength: NAMES.length }), limits = fc.integer({ min: 1, max: 6 });
  await fc.assert(
    fc.asyncProperty(sizes, limits, async (sizes, limit) => {
      const lists = new Map(sizes.map((length, at) => [NAMES[at], Array.from({ length }, (_, n) => `${at}:${n}`)]));
      const pageOf = (name, paging) => Promise.resolve(pageIn(lists.get(name), paging, (item) => item));
      const all = [...lists.values()].flat();
      for (let after, start = 0; start === 0 || after; start += limit) {
        const { items, next } = await pageAcross([...lists.keys()], { after, limit }, pageOf);
        assert.deepEqual([items, next !== undefined], [all.slice(start, start + limit), start + limit < all.length]);
        after = next;
      }
    }),
    { seed: 1 },
  );
});

Deno.test("a cursor that names no list is refused", async () => {
  await assert.rejects(pageAcross(["a"], { after: "b:1" }, () => assert.fail()), /no page starts after "b:1"/);
});
