import assert from "node:assert/strict";
import { toBytes } from "../../src/data/codec.ts";
import { packFrames } from "../../src/store/frames.ts";
import { encodeMessage } from "../../src/store/nats/messages.ts";
import { Replica } from "../../src/store/nats/replica.ts";
import { bytes } from "./contract.ts";

// As release 0.1.0 wrote it, without `offsetWrites`.
const header = { checks: [], writes: [], appends: [["log", 1]], trims: [] };
const group = packFrames([toBytes([header]), bytes("entry")]);
const [head, tail] = [group.subarray(0, 9), group.subarray(9)];
const idsOf = (replica, from, to) => Array.from(replica.table.scan(from, to), ([id]) => id);

async function send(replica, writer, serial, part, parts, body) {
  const message = encodeMessage({ writer, serial, part, parts }, body);
  return (await replica.apply(message, replica.progress.position + 1)).results;
}

Deno.test("a group in parts counts once it is whole, whatever came between or was given up before", async () => {
  const replica = new Replica();
  await send(replica, "a", 1, 0, 9, tail);
  await send(replica, "a", 2, 1, 9, tail);
  assert.equal(await send(replica, "a", 3, 0, 2, head), undefined);
  assert.deepEqual(await send(replica, "b", 1, 0, 1, group), [{ version: 1, offsets: [0] }]);
  assert.deepEqual(await send(replica, "a", 4, 1, 2, tail), [{ version: 2, offsets: [1] }]);
  assert.deepEqual(idsOf(replica, "p", "q"), []);
  replica.table.close();
});

Deno.test("a writer that has long been silent is forgotten, and its unfinished group never counts", async () => {
  const replica = new Replica();
  await send(replica, "a", 1, 0, 2, head);
  replica.write(new Map([["j", toBytes({ ...replica.progress, position: 2 * 65_536 - 1 })]]));
  await send(replica, "b", 1, 0, 1, group);
  assert.deepEqual([...idsOf(replica, "p", "q"), ...idsOf(replica, "w", "x")], ["wb"]);
  assert.equal(await send(replica, "a", 2, 1, 2, tail), undefined);
  replica.table.close();
});
