import assert from "node:assert/strict";
import { AdaptiveBatchSize, RoundPace } from "../../src/server/consumer/batch_size.ts";

/** The size that rounds come to, where each takes `fixed` milliseconds and `each` more for an event. */
function settled(fixed, each, pace = new AdaptiveBatchSize(1)) {
  for (let round = 0; round < 100; round++) pace.note(pace.size, fixed + each * pace.size);
  return pace.size;
}

Deno.test("rounds grow where events are quick, however slow a commit is or becomes", () => {
  const pace = new AdaptiveBatchSize(1);
  for (const fixed of [1, 210, 2000]) assert.ok(settled(fixed, 0.1, pace) > 1000, `with commits of ${fixed} ms`);
});

Deno.test("rounds stay small where each event is slow", () => {
  assert.ok(settled(1, 1000) <= 2);
  assert.ok(settled(1, 50) <= 6);
});

/** The sizes of the rounds in which a reader takes so many events. `timeOf` gets a round's size and number. */
function roundsFor(events, timeOf, pace = new RoundPace({ steps: [] })) {
  const sizes = [];
  for (let left = events; left > 0; left -= sizes.at(-1)) {
    const count = Math.min(left, pace.size);
    pace.pauseAfter({ count, bytes: 0 }, pace.size, timeOf(count, sizes.length));
    sizes.push(count);
  }
  return sizes;
}

/** Commits of 100 to 1,000 ms, as on a busy disk. */
const unevenCommits = (seed) => () => 100 + (seed = seed * 48_271 % 2_147_483_647) % 900;

Deno.test("a backlog is not taken an event or two at a time where commits are uneven", () => {
  for (let seed = 1; seed <= 50; seed++) {
    const commit = unevenCommits(seed), { length } = roundsFor(15_000, (count) => commit() + 0.2 * count);
    assert.ok(length < 300, `${length} rounds with seed ${seed}`);
  }
});

Deno.test("rounds are short again once commits are even", () => {
  const pace = new RoundPace({ steps: [] }), commit = unevenCommits(1);
  roundsFor(1000, (count) => commit() + 10 * count, pace);
  assert.ok(roundsFor(20_000, (count) => 1 + 10 * count, pace).at(-2) <= 30);
});

Deno.test("a slow first round does not make later ones longer", () => {
  assert.ok(Math.max(...roundsFor(1000, (count, round) => (round === 0 ? 1000 : 1) + 10 * count)) <= 30);
});
