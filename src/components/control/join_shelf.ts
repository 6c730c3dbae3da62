import type { Batch } from "../../data/batch.ts";
import { gather } from "../../data/gather.ts";
import { toJson } from "../../data/json_write.ts";
import type { Arrival, JoinWindow } from "./join_window.ts";

/** A window keeps its whole batch alive, which pays only if at least one in this many of its records waits. */
const SPARSEST = 8;
/** What a row takes besides its text: the places of its fields, its flags, and its count as a held copy. */
const ROW_BYTES = 200;

/** A copy is still to come; had come before its window was shelved; or is just the record that left the fork. */
const AWAITED = 0, EARLIER = -1, UNTOUCHED = -2;

interface Shelved {
  window: JoinWindow;
  isAsRead: boolean;
  /** The rows that wait, and their ascending positions. */
  rows: Int32Array;
  positions: Float64Array;
  /** By input, two numbers for each of `rows`: one of the above or the batch of its copy, from 1; and its row there. */
  returns: Int32Array[];
}

/**
 * Windows that wait for a `sort`. Its copies come back in any order and are found by their position in the source,
 * which costs a small part of what a group for each would.
 */
export class JoinShelf {
  size = 0;
  byteSize = 0;
  #shelved: Shelved[] = [];
  #firstPositions: number[] = [];
  #returned: Batch[] = [];
  #source?: string;

  /** Takes the window, if enough of it waits and its records follow those that are here in one source. */
  add(window: JoinWindow): boolean {
    const [origin] = window.origins, { rowCount } = origin.backing;
    const rows = window.wantedRows(), positions = new Float64Array(rows.length);
    if (rows.length * SPARSEST < rowCount) return false;
    let last = this.#shelved.at(-1)?.positions.at(-1) ?? -Infinity;
    for (let index = 0; index < rows.length; index++) {
      const { source, position, path } = origin.lineage(rows[index]);
      if (source !== (this.#source ??= source) || path || typeof position !== "number" || position <= last) {
        return false;
      }
      last = positions[index] = position;
    }
    if (rows.length === 0) return false;
    this.#shelved.push({ window, isAsRead: isAsRead(origin), rows, positions, returns: [] });
    this.#firstPositions.push(positions[0]);
    this.size += rows.length;
    this.byteSize += (rowCount + rows.length) * (ROW_BYTES + toJson(origin.record(rows[0])).length);
    return true;
  }

  /** Notes the copies that a window here waits for, and gives the others. */
  claim({ input, batch }: Arrival): Batch {
    if (this.size === 0) return batch;
    const part = this.#returned.length + 1, isBatchAsRead = isAsRead(batch);
    let isNeeded = false;
    const others = batch.where((row) => {
      const { source, position, path, metadata } = batch.lineage(row);
      if (source !== this.#source || path || typeof position !== "number") return true;
      const shelved = this.#shelved[lastUpTo(this.#firstPositions, position)];
      const index = lastUpTo(shelved.positions, position);
      const returns = shelved.returns[input] ??= noReturns(shelved, input);
      if (shelved.positions[index] !== position || returns[2 * index] !== AWAITED) return true;
      const isUntouched = isBatchAsRead && shelved.isAsRead && !metadata;
      returns[2 * index] = isUntouched ? UNTOUCHED : part;
      returns[2 * index + 1] = row;
      isNeeded ||= !isUntouched;
      return false;
    });
    if (isNeeded) this.#returned.push(batch);
    return others;
  }

  /** Gives the windows back with the copies that came for them, one by one, so that each can be freed in its turn. */
  *takeAll(): Generator<JoinWindow> {
    this.#shelved.reverse();
    for (let shelved; (shelved = this.#shelved.pop());) {
      for (const input of shelved.returns.keys()) if (shelved.returns[input]) this.#handBack(shelved, input);
      yield shelved.window;
    }
    [this.#firstPositions, this.#returned] = [[], []];
    this.size = this.byteSize = 0;
  }

  #handBack({ window, rows: waiting, returns }: Shelved, input: number): void {
    const own = returns[input], origin = window.originOf(waiting);
    const parts = new Int32Array(origin.backing.rowCount);
    for (let index = 0; index < waiting.length; index++) parts[waiting[index]] = own[2 * index];
    const untouched = origin.where((row) => parts[row] === UNTOUCHED), others = origin.where((row) => parts[row] > 0);
    if (untouched.size > 0) window.addNumbered({ input, batch: untouched });
    if (others.size === 0) return;
    const rows = new Int32Array(parts.length);
    waiting.forEach((row, index) => rows[row] = parts[row] > 0 ? own[2 * index + 1] : 0);
    const copies = gather(this.#returned, rows, parts.map((part) => Math.max(part - 1, 0)));
    window.addNumbered({ input, batch: copies.select(others.rows) });
  }
}

function noReturns({ window, rows }: Shelved, input: number): Int32Array {
  const returns = new Int32Array(2 * rows.length);
  rows.forEach((row, index) => returns[2 * index] = window.hasArrived(input, row) ? EARLIER : AWAITED);
  return returns;
}

function isAsRead({ backing }: Batch): boolean {
  return !backing.isEdited && !!backing.csv;
}

/** The index of the last of the ascending numbers that is at most `limit`, or 0. */
function lastUpTo(numbers: ArrayLike<number>, limit: number): number {
  const last = numbers.length - 1, span = numbers[last] - numbers[0];
  // Positions are spread fairly evenly, so the search starts from a guess and widens until it has the place.
  const guess = span > 0 ? Math.min(Math.max(Math.floor((limit - numbers[0]) / span * last), 0), last) : 0;
  let low = guess, end = guess + 1;
  for (let step = 4; low > 0 && numbers[low] > limit; step *= 2) low = Math.max(low - step, 0);
  for (let step = 4; end <= last && numbers[end] <= limit; step *= 2) end = Math.min(end + step, last + 1);
  for (let count = end - low; count > 1; count -= count >> 1) {
    if (numbers[low + (count >> 1)] <= limit) low += count >> 1;
  }
  return low;
}
