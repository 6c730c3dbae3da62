import { fromBytes, toBytes } from "../../data/codec.ts";
import { framedSize, packFrames, unpackFrames } from "../frames.ts";
import { type Cell, type CellKey, type CellStore, MAX_CELL_BYTES, type Mutation, WriteBudget } from "./cell_store.ts";

// Mutations beyond the limits of one atomic write are first copied to the journal. Setting its state to READY commits
// them. The next holder of the folder lock, even after a crash, applies a ready journal and drops an unfinished one.

export const JOURNAL_STATE = ["journal"];
const PREPARING = 0, READY = 1;
const PAGES = "j";
/** Four pages of small cells fill one atomic write. */
const MAX_PAGE_MUTATIONS = 240;
const NO_BYTES = new Uint8Array();

/** The most bytes in a cell that goes through the journal. The rest of a page is room for its key, as JSON. */
export const MAX_JOURNALED_BYTES = 52_000;

/** All or nothing, whatever their number and size. It gives false if it leaves the journal for `recoverJournal`. */
export async function writeAtomically(cells: CellStore, mutations: Mutation[]): Promise<boolean> {
  if (new WriteBudget().add(mutations)) return await cells.write(mutations).then(() => true);
  const steps: Mutation[][] = [];
  await writeInOrder(cells, journalWrites(mutations, steps));
  // They are committed now. If the disk fills up here, the next call finishes the work or reports why it can't.
  return await writeInOrder(cells, [...steps, [[JOURNAL_STATE, null]]]).then(() => true, () => false);
}

/** Call it before any use of the cells, unless the journal is known to be empty. It says whether it now is. */
export async function recoverJournal(cells: CellStore, purpose: "read" | "write"): Promise<boolean> {
  const [state] = await cells.get([JOURNAL_STATE]);
  // An unfinished journal does not affect readers, so reading goes on when the disk is too full to drop it.
  if (state?.tag === PREPARING && purpose === "read") return false;
  if (state) await clear(cells, state.tag);
  return true;
}

/** `steps` gets what applies and removes each page, so that only a recovery has to read the pages back. */
function* journalWrites(mutations: Mutation[], steps: Mutation[][]): Generator<Mutation[]> {
  yield [[JOURNAL_STATE, { tag: PREPARING, bytes: NO_BYTES }]];
  for (let next = 0, number = 0; next < mutations.length; number++) {
    const frames = [], first = next;
    for (let size = 0; next < mutations.length && frames.length < 2 * MAX_PAGE_MUTATIONS; next++) {
      const [key, cell] = mutations[next];
      const head = toBytes([key, cell && cell.tag]);
      const bytes = cell?.bytes ?? NO_BYTES;
      size += framedSize(head) + framedSize(bytes);
      if (size > MAX_CELL_BYTES) break;
      frames.push(head, bytes);
    }
    steps.push([...mutations.slice(first, next), [[PAGES, number], null]]);
    yield [[[PAGES, number], { tag: 0, bytes: packFrames(frames) }]];
  }
  yield [[JOURNAL_STATE, { tag: READY, bytes: NO_BYTES }]];
}

function mutationsOf(page: Cell): Mutation[] {
  const frames = unpackFrames(page.bytes);
  return Array.from({ length: frames.length / 2 }, (_, i) => {
    const [key, tag] = fromBytes<[CellKey, number | null]>(frames[2 * i]);
    return [key, tag === null ? null : { tag, bytes: frames[2 * i + 1] }];
  });
}

function clear(cells: CellStore, state: number): Promise<void> {
  async function* steps(): AsyncGenerator<Mutation[]> {
    for await (const pages of cells.pages([PAGES, 0], [PAGES, Infinity])) {
      for (const [key, page] of pages) yield [...state === READY ? mutationsOf(page) : [], [key, null]];
    }
    yield [[JOURNAL_STATE, null]];
  }
  return writeInOrder(cells, steps());
}

/** Fills one atomic write after another, and splits no step. */
async function writeInOrder(cells: CellStore, steps: Iterable<Mutation[]> | AsyncIterable<Mutation[]>): Promise<void> {
  let budget = new WriteBudget();
  let gathered: Mutation[] = [];
  for await (const step of steps) {
    if (!budget.add(step) && gathered.length > 0) {
      await cells.write(gathered);
      [budget, gathered] = [new WriteBudget(), []];
      budget.add(step);
    }
    gathered.push(...step);
  }
  await cells.write(gathered);
}
