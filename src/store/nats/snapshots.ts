import { fromBytes, toBytes } from "../../data/codec.ts";
import type { RowWrites } from "../backend.ts";
import { joinBytes } from "../frames.ts";
import { pastAll } from "../keys.ts";
import { StoreFullError } from "./errors.ts";
import { decodeRows, encodeRows } from "./messages.ts";
import { Replica } from "./replica.ts";
import type { Streams } from "./streams.ts";

const HEAD = "head", PAGE = "page";
const PAGE_BYTES = 512 * 1024;

/** A snapshot is committed by publishing its head. */
interface Head {
  /** The replica's progress. */
  position: number;
  weight: number;
  /** In bytes. */
  size: number;
  /** For each page of row writes, the sequence numbers of its pieces. */
  pages: number[][];
}

/** A replica as of the latest snapshot, or an empty one if there is none. */
export async function restore(streams: Streams): Promise<Replica> {
  const latest = await latestHead(streams);
  const replica = new Replica();
  let isWhole = false;
  try {
    isWhole = await download(streams, latest?.head.pages ?? [], replica);
  } finally {
    if (!isWhole) replica.table.close();
  }
  if (isWhole) return replica;
  if ((await latestHead(streams))?.seq === latest?.seq) throw streams.damaged("part of its snapshot is missing");
  return restore(streams);
}

/** Gives `false` if a piece is gone, as it is once a newer snapshot has replaced this one. */
async function download(streams: Streams, pages: number[][], replica: Replica): Promise<boolean> {
  for (const page of pages) {
    const pieces = [];
    for (const seq of page) pieces.push(await streams.get("snapshots", seq));
    if (!pieces.every((piece) => piece !== undefined)) return false;
    replica.write(decodeRows(joinBytes(pieces)));
  }
  return true;
}

/**
 * Stores a snapshot and drops what it makes needless, once the journal has grown by as much as the last one weighs.
 * So the work stays in proportion to what is committed. Commits go on meanwhile. If two nodes compact at once,
 * one fails.
 */
export async function compact(streams: Streams, replica: Replica): Promise<void> {
  const previous = await latestHead(streams);
  if (previous && replica.progress.weight <= previous.head.weight + previous.head.size) return;
  await replaceSnapshot(streams, replica, previous?.seq ?? 0);
  // The journal since the previous snapshot stays, so that a node that lags a little need not start over.
  await streams.dropBefore("journal", previous?.head.position ?? 0);
}

/** Stores a snapshot now, and drops all else. If it fails for lack of room, it leaves none of its pages. */
export async function compactFully(streams: Streams, replica: Replica): Promise<void> {
  const previous = await dropLeftovers(streams);
  if (replica.progress.position <= previous.head.position) return;
  try {
    await streams.dropBefore("journal", await replaceSnapshot(streams, replica, previous.seq));
  } catch (error) {
    if (error instanceof StoreFullError) await dropLeftovers(streams);
    throw error;
  }
}

/** Drops the journal that the snapshot covers. It needs no room to do so. */
export async function dropCoveredJournal(streams: Streams): Promise<void> {
  await streams.dropBefore("journal", (await latestHead(streams))?.head.position ?? 0);
}

/** Drops the pages of snapshots that were never finished, and gives the latest head. */
async function dropLeftovers(streams: Streams): Promise<{ seq: number; head: Head }> {
  const latest = await latestHead(streams), head = latest?.head ?? { position: 0, weight: 0, size: 0, pages: [] };
  // Publishing the head again makes every compaction that is under way fail, so no page before it can be needed later.
  const seq = await streams.publish("snapshots", HEAD, toBytes(head), latest?.seq ?? 0);
  const needed = new Set(head.pages.flat()), first = head.pages[0]?.[0] ?? seq;
  await streams.dropBefore("snapshots", first);
  let left = (await streams.range("snapshots")).count - needed.size - 1;
  for (let at = seq - 1; left > 0 && at > first; at--) {
    if (!needed.has(at) && await streams.drop("snapshots", at)) left--;
  }
  return { seq, head };
}

/** It fails unless the last head is still the message `after`. It gives the position that the snapshot reaches. */
async function replaceSnapshot(streams: Streams, replica: Replica, after: number): Promise<number> {
  const pages: number[][] = [];
  let size = 0;
  const upload = async (rows: RowWrites) => {
    const bytes = encodeRows(rows);
    const page = [];
    for (const piece of streams.split(bytes)) page.push(await streams.publish("snapshots", PAGE, piece));
    pages.push(page);
    size += bytes.length;
  };

  const changed = replica.changed = new Set<string>();
  try {
    for (const rows of pagesOfRows(replica)) await upload(rows);
  } finally {
    replica.changed = undefined;
  }
  // The pages were read at different times. A last page, of the rows that changed meanwhile, makes them consistent.
  const { position, weight } = replica.progress;
  await upload(new Map([...changed].map((id) => [id, replica.table.row(id) ?? null])));

  const head: Head = { position, weight, size, pages };
  await streams.publish("snapshots", HEAD, toBytes(head), after);
  await streams.dropBefore("snapshots", pages[0][0]);
  return position;
}

export async function latestHead(streams: Streams): Promise<{ seq: number; head: Head } | undefined> {
  const message = await streams.last("snapshots", HEAD);
  return message ? { seq: message.seq, head: fromBytes(message.data) } : undefined;
}

function* pagesOfRows({ table }: Replica): Generator<RowWrites> {
  let rows: RowWrites = new Map();
  let size = 0;
  for (const [id, row] of table.scan("", pastAll(""))) {
    rows.set(id, row);
    size += id.length + row.length;
    if (size < PAGE_BYTES) continue;
    yield rows;
    [rows, size] = [new Map(), 0];
  }
  yield rows;
}
