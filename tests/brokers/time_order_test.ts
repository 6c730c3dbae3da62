import fc from "fast-check";
import assert from "node:assert/strict";
import { ReadAhead } from "../../src/brokers/read_ahead.ts";
import { inTimeOrder } from "../../src/brokers/time_order.ts";

/** The definition: of the partitions' next messages the oldest comes first, and on a tie that of the first partition. */
function merged(topic) {
  const left = topic.map((runs, partition) =>
    runs.flat().map((time, offset) => ({ time, id: `${partition}-${offset}` }))
  );
  return Array.from(left.flat(), () => {
    const oldest = left.filter(({ length }) => length > 0).reduce((a, b) => b[0].time < a[0].time ? b : a);
    return oldest.shift().id;
  });
}

function runOf(partition, first, times) {
  const slice = (start, end) => ({
    ...{ partition, size: end - start, position: first + end },
    idOf: (index) => `${partition}-${first + start + index}`,
    timeOf: (index) => times[start + index],
  });
  return { count: times.length, bytes: 0, timeOf: (index) => times[index], slice };
}

Deno.test("partitions are merged in one order, however they are fetched and taken", () => {
  const topics = fc.array(fc.array(fc.array(fc.nat(6), { maxLength: 5 }), { maxLength: 4 }), { maxLength: 7 });
  const property = fc.property(topics, fc.infiniteStream(fc.nat(9)), (topic, choices) => {
    const ahead = new ReadAhead(), left = topic.map((runs) => [...runs]), fetched = topic.map(() => 0);
    const ids = [], positions = topic.map(() => 0), choose = () => choices.next().value;
    const take = (limit) => {
      const batches = inTimeOrder(ahead.take(limit)), before = ids.length;
      for (const batch of batches) {
        for (let index = 0; index < batch.size; index++) ids.push(batch.idOf(index));
        for (const { partition, position } of batch.parts) positions[partition] = position;
      }
      assert.ok(ids.length - before <= limit);
      assert.deepEqual(positions, topic.map((_, at) => ids.filter((id) => id.startsWith(`${at}-`)).length));
      return batches.length > 0;
    };
    left.forEach((runs, at) => ahead.setLagging(`${at}`, runs.length > 0));
    for (let open; (open = [...left.keys()].filter((at) => left[at].length > 0)).length > 0;) {
      const at = open[choose() % open.length], times = left[at].shift();
      ahead.push(`${at}`, runOf(`${at}`, fetched[at], times));
      ahead.setLagging(`${at}`, left[at].length > 0);
      fetched[at] += times.length;
      take(choose());
    }
    while (take(1 + choose()));
    assert.deepEqual(ids, merged(topic));
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
