import type { Objects } from "../../data/column.ts";
import { Shape } from "../../data/shape.ts";
import { kernels } from "../../kernels/built/json_find.ts";
import { addressOf, fillInside, withScratch } from "../../kernels/memory.ts";
import { Layouts } from "./layouts.ts";
import type { Names } from "./names.ts";
import type { Place, Tape } from "./tape.ts";

/** `Column.objectShapes` for the values at a place, which lie at `depth`. It reads only the ids on the tape. */
export function objectShapesAt(
  { bytes, spans, nested }: Tape,
  names: Names,
  { entries, offset }: Place,
  depth: number,
): Omit<Objects, "column"> | undefined {
  // Without a second part of the tape, any object is empty.
  if (!nested) return undefined;
  return withScratch((scratch) => {
    const at = (array: Uint8Array | Int32Array) => addressOf(scratch.import(array)), count = entries.length;
    const [text, ids, spansAt, ranges] = [bytes, nested.ids, spans, nested.ranges].map(at);
    const listed = scratch.int32(nested.ids.length + count), starts = scratch.int32(count + 1);
    const values = [at(entries), offset, count, at(names.entries), depth + 1] as const;
    const total = kernels.listMembers(text, ids, spansAt, ranges, ...values, at(listed), at(starts));
    if (total === 0) return undefined;

    const slots = scratch.int32(2 << 32 - Math.clz32(count));
    const [layoutOf, bounds, members] = [count, count + 1, total].map((length) => scratch.int32(length));
    fillInside(slots, 0);
    const tables = [at(slots), slots.length - 1, at(layoutOf), at(bounds), at(members)] as const;
    const size = kernels.numberLayouts(text, at(listed), spansAt, at(starts), count, ...tables);
    const layouts = new Layouts(names, members.slice(0, bounds[size]), bounds.slice(0, size + 1));
    const shapes = layouts.shapes().map((shape) => shape === Shape.BARE ? shape : Shape.of(shape.names));
    return { shapes, shapeOf: size > 1 ? layoutOf.slice() : undefined };
  });
}
