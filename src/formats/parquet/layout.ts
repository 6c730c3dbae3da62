import { withScratch } from "../../kernels/memory.ts";
import { FrameReader } from "./frame_reader.ts";
import type { Frame } from "./frames.ts";
import { checkRareCount } from "./sparse.ts";
import { typeFor } from "./survey.ts";
import { type Field, isNumber, isSameType, TEXT, type Type, withoutOpaque } from "./types.ts";

// What is decided about a file once all its records are in the spool.

/** A row group ends with the frame that takes it past one of these. */
const GROUP_ROWS = 120_000, GROUP_BYTES = 16 * 2 ** 20;

/** Every field that any record had, in the order in which they came, each with a type that holds all its values. */
export function fieldsOf(spool: Deno.FsFile, frames: Frame[]): Field[] {
  const seen = new Map<string, { ifBlank: Type; types: Type[] }>();
  let mostAtOnce = 0;
  for (const { columns } of new Set(frames.map(({ heading }) => heading))) {
    mostAtOnce = Math.max(mostAtOnce, columns.filter(({ isRare }) => !isRare).length);
    for (const { name, type, isBlank } of columns) {
      if (!seen.has(name)) seen.set(name, { ifBlank: type, types: [] });
      const { types } = seen.get(name)!;
      if (!isBlank && !types.some((each) => isSameType(each, type))) types.push(type);
    }
  }
  checkRareCount(seen.size - mostAtOnce);
  // Readers refuse a file without columns.
  if (seen.size === 0) return [{ name: "empty", type: TEXT }];
  return Array.from(seen, ([name, { ifBlank, types }]) => {
    if (types.length <= 1) return { name, type: types[0] ?? ifBlank };
    const values = function* () {
      for (const frame of frames) {
        yield* withScratch((scratch) =>
          new FrameReader(spool, frame, scratch).values(name, !types.every(isNumber), scratch)
        );
      }
    };
    // An annotation such as a coordinate system may not hold for the values of the other types.
    return { name, type: typeFor(values, types.map(withoutOpaque)) };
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
