// HyperLogLog, with a sparse form for small groups. A value's code is 26 bits of its hash, and then 6 bits that hold one
// more than the number of leading zeros in other bits of it. No code is zero.

import type { Arena } from "../../bytes/arena.ts";
import { PADDING } from "../../bytes/bytes.ts";
import type { Batch } from "../../data/batch.ts";
import { type Column, NumberColumn } from "../../data/column.ts";
import { findBlanks } from "../../data/keys.ts";
import { kernels } from "../../kernels/built/sketch.ts";
import { addressOf, makeIn, withScratch } from "../../kernels/memory.ts";
import type { Layout } from "./group_table.ts";
import { Reducer } from "./reducer.ts";

const INDEX_BITS = 14, REGISTERS = 2 ** INDEX_BITS, RANK_BITS = 6, SPARE_BITS = 32 - INDEX_BITS - RANK_BITS;
const SMALLEST_SET = 16;

// A group's numbers. `FILLED` counts the slots or the registers that are not zero, and `SUM` adds up 2 ** -register
// for those registers. That sum is exact, so no estimate depends on the order of the values.
const FILLED = 0, SUM = 1;

const zeros = new DataView(new ArrayBuffer(REGISTERS + PADDING)), oldSet = new Int32Array(REGISTERS / 8);

/** The code of each row, or zero if it has no value. */
function readCodes({ rows, arena }: Batch, column: Column): Int32Array {
  return withScratch((scratch) => {
    const cells = column.cells(rows, scratch, "key");
    const codes = makeIn(arena, (own) => {
      const found = own.int32(rows.length);
      kernels.codes(addressOf(cells), rows.length, addressOf(found));
      return found;
    });
    for (const index of findBlanks(cells, scratch)) if (codes[index] && column.isMissing(rows[index])) codes[index] = 0;
    return codes;
  });
}

/**
 * A group's cell is a hash set of its codes, which doubles when it is three quarters full. Once it would be as large as
 * the registers, it becomes those: a byte for each value of a code's first bits, with the highest rank among such codes.
 */
export class ApproximateDistinct extends Reducer<Int32Array> {
  static readonly layout: Layout = { numbers: 2, cells: 1 };
  static readonly read = readCodes;

  add(id: number, codes: Int32Array, index: number): void {
    if (codes[index] !== 0) this.#note(id, codes[index]);
  }

  override addAll(ids: Int32Array, codes: Int32Array): void {
    const { cells } = this;
    for (let index = 0; index < ids.length; index++) {
      const id = ids[index], code = codes[index];
      if (code === 0 || (!this.isExact(id) && !isHigher(code, cells.bytes, cells.start(id)))) continue;
      this.#note(id, code);
    }
  }

  /** Adds codes that are not zero to one group. */
  addCodes(id: number, codes: Int32Array): void {
    const { cells } = this;
    let index = 0;
    while (index < codes.length && this.isExact(id)) this.#note(id, codes[index++]);
    while ((index = nextHigher(cells.bytes, cells.start(id), codes, index)) < codes.length) {
      this.#note(id, codes[index++]);
    }
  }

  /** Whether the group still has a set, which only two values with one code would make too small. */
  isExact(id: number): boolean {
    return this.cells.length(id) < REGISTERS;
  }

  results(ids: Int32Array, arena: Arena): Column {
    const results = arena.float64(ids.length);
    for (let i = 0; i < ids.length; i++) results[i] = this.#resultOf(ids[i]);
    return new NumberColumn(results, []);
  }

  override running(ids: Int32Array, codes: Int32Array, arena: Arena): Column {
    const results = arena.float64(ids.length);
    for (let index = 0; index < ids.length; index++) {
      this.add(ids[index], codes, index);
      results[index] = this.#resultOf(ids[index]);
    }
    return new NumberColumn(results, []);
  }

  #note(id: number, code: number): void {
    const { cells } = this, length = cells.length(id), start = cells.start(id);
    if (length === REGISTERS) {
      const at = start + (code >>> 32 - INDEX_BITS), held = cells.bytes[at], rank = rankOf(code);
      if (rank <= held) return;
      cells.bytes[at] = rank;
      this.numbers(SUM)[id] += 2 ** -rank - (held && 2 ** -held);
      if (held === 0) this.numbers(FILLED)[id]++;
    } else {
      const at = length === 0 ? -1 : slotOf(cells.view, start, length, code);
      if (at >= 0 && cells.view.getInt32(at, true) === code) return;
      if (16 * this.number(FILLED, id) >= 3 * length) return this.#enlarge(id, code);
      cells.view.setInt32(at, code, true);
      this.numbers(FILLED)[id]++;
    }
    cells.setAltered(id);
  }

  #enlarge(id: number, newCode: number): void {
    const { cells } = this, count = cells.length(id) / 4, start = cells.start(id);
    for (let i = 0; i < count; i++) oldSet[i] = cells.view.getInt32(start + 4 * i, true);
    cells.set(id, zeros, 0, Math.max(8 * count, SMALLEST_SET));
    this.numbers(FILLED)[id] = 0;
    for (let i = 0; i < count; i++) if (oldSet[i] !== 0) this.#note(id, oldSet[i]);
    this.#note(id, newCode);
  }

  #resultOf(id: number): number {
    const filled = this.number(FILLED, id);
    return this.isExact(id) ? filled : Math.round(estimate(filled, this.number(SUM, id)));
  }
}

/** The first index from this one on whose code would raise its register. */
function nextHigher(bytes: Uint8Array, start: number, codes: Int32Array, index: number): number {
  while (index < codes.length && !isHigher(codes[index], bytes, start)) index++;
  return index;
}

function isHigher(code: number, bytes: Uint8Array, start: number): boolean {
  return rankOf(code) > bytes[start + (code >>> 32 - INDEX_BITS)];
}

/** Where the code lies in a set, or else the empty slot for it. */
function slotOf(view: DataView, start: number, length: number, code: number): number {
  let offset = code >>> RANK_BITS << 2 & length - 1;
  for (let held; (held = view.getInt32(start + offset, true)) !== 0 && held !== code;) offset = offset + 4 & length - 1;
  return start + offset;
}

/** One more than the number of zeros that follow the bits of the index. */
function rankOf(code: number): number {
  const leading = Math.clz32(code << INDEX_BITS);
  return leading < SPARE_BITS ? leading + 1 : SPARE_BITS + (code & 2 ** RANK_BITS - 1);
}

/** Ertl's improved estimator (2017), which needs no table of corrections for small counts. */
function estimate(filled: number, sum: number): number {
  let power = 1 - filled / REGISTERS, sigma = power;
  for (let factor = 1; power > Number.EPSILON; factor *= 2) sigma += (power *= power) * factor;
  return REGISTERS ** 2 / (2 * Math.LN2) / (REGISTERS * sigma + sum);
}
