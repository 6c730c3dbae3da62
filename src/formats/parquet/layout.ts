import { PADDING } from "../../core/bytes.ts";
import { type Frame, readFrame, readOriginals } from "./frames.ts";
import { valuesOf } from "./row_group.ts";
import { typeFor } from "./survey.ts";
import { type Field, hasOffsets, isNumber, isSameType, TEXT, type Type, widthOf } from "./types.ts";
import type { Vector } from "./vector.ts";

// What is decided about a file once all its records are in the spool.

/** A row group ends with the frame that takes it past one of these. */
const GROUP_ROWS = 120_000, GROUP_BYTES = 16 * 2 ** 20;

/** Every field that any record had, in the order in which they came, each with a type that holds all its values. */
export function fieldsOf(spool: Deno.FsFile, frames: Frame[]): Field[] {
  const seen = new Map<string, { ifBlank: Type; types: Type[] }>();
  for (const { columns } of new Set(frames.map(({ heading }) => heading))) {
    for (const { name, type, isBlank } of columns) {
      if (!seen.has(name)) seen.set(name, { ifBlank: type, types: [] });
      const { types } = seen.get(name)!;
      if (!isBlank && !types.some((each) => isSameType(each, type))) types.push(type);
    }
  }
  // Readers refuse a file without columns.
  if (seen.size === 0) return [{ name: "empty", type: TEXT }];
  return Array.from(seen, ([name, { ifBlank, types }]) => {
    if (types.length <= 1) return { name, type: types[0] ?? ifBlank };
    const values = function* () {
      for (const frame of frames) {
        const originals = types.every(isNumber) ? undefined : readOriginals(spool, frame).get(name);
        yield* valuesOf(frame, name, vectorsOf(spool, frame).get(name), originals);
      }
    };
    return { name, type: typeFor(values, types) };
  });
}

export function groupsOf(frames: Frame[]): Frame[][] {
  const groups: Frame[][] = [[]];
  let rows = 0, bytes = 0;
  for (const frame of frames.filter(({ rowCount }) => rowCount > 0)) {
    if (rows >= GROUP_ROWS || bytes >= GROUP_BYTES) {
      groups.push([]);
      rows = bytes = 0;
    }
    groups.at(-1)!.push(frame);
    rows += frame.rowCount;
    bytes += frame.size;
  }
  return groups;
}

/** Repeats among this many values show whether a row group has few enough different ones. */
const SAMPLE_ROWS = 4096;
/** A dictionary saves less where values are as short as numbers, so those must repeat more. */
const MIN_REPEATS = { text: 0.02, fixed: 0.1 };

/** The columns whose values hardly repeat. To build a dictionary for those would take half of all the time. */
export function unrepeatedColumns(spool: Deno.FsFile, frame: Frame): string[] {
  const vectors = vectorsOf(spool, frame), count = Math.min(frame.rowCount, SAMPLE_ROWS);
  return frame.heading.columns.filter(({ name, type }) => {
    const vector = vectors.get(name);
    if (!vector || type.is !== "leaf" || !(hasOffsets(type) || widthOf(type))) return false;
    const startOf = (row: number) => hasOffsets(type) ? vector.offsets[row] : row * widthOf(type);
    const hashes = new Set<number>();
    for (let row = 0; row < count; row++) {
      let hash = 0;
      for (let at = startOf(row), end = startOf(row + 1); at < end; at++) {
        hash = Math.imul(hash ^ vector.values[at], 0x01000193);
      }
      hashes.add(hash >> 1);
    }
    return count - hashes.size < count * MIN_REPEATS[hasOffsets(type) ? "text" : "fixed"] * count / SAMPLE_ROWS;
  }).map(({ name }) => name);
}

function vectorsOf(spool: Deno.FsFile, frame: Frame): Map<string, Vector> {
  return readFrame(spool, frame, new Uint8Array(frame.size + PADDING));
}
