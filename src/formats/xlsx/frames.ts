// The spool of a workbook is a series of frames, each with some rows of one sheet. A cell's address and the widths of the
// columns are known only at the end, so a frame has all of each cell's XML but its address.
//
//     frame:   u32 length of the columns, u32 length of the heading, the columns, the heading as JSON
//     column:  for each row, u32 length and the XML behind `<c r="A1`. An empty cell has none
import { type ByteWriter, decodeText, viewOf } from "../../bytes/bytes.ts";

export const FRAME_PREFIX = 8;

export interface Heading {
  /** As the template gave it, which may be no valid name. */
  sheet: string;
  rowCount: number;
  /** `start` counts from the end of the frame's prefix. `width` is in characters. */
  columns: { name: string; start: number; width: number }[];
  hasHeader: boolean;
  /** The names are those of a table, and match others whatever their letter case. */
  hasLooseNames: boolean;
  /** Rows that don't fit begin a further sheet, since a server can't refuse them once it has taken them. */
  mayOverflow: boolean;
}

/** Writes a frame, or nothing if `writeColumns` throws. That gets the offset from which a column's `start` counts. */
export function writeFrame(out: ByteWriter, writeColumns: (base: number) => Heading): void {
  const start = out.at;
  try {
    out.reserve(FRAME_PREFIX);
    const heading = writeColumns(out.at += FRAME_PREFIX), columnsEnd = out.at;
    out.text(JSON.stringify(heading));
    out.view.setUint32(start, columnsEnd - start - FRAME_PREFIX, true);
    out.view.setUint32(start + 4, out.at - columnsEnd, true);
  } catch (error) {
    out.at = start;
    throw error;
  }
}

/** Where a frame lies among others. */
export interface FramePlace {
  start: number;
  length: number;
}

/** The frames in `size` bytes, of which `read` gives any part. */
export function* framesIn(
  size: number,
  read: (start: number, length: number) => Uint8Array,
): Generator<FramePlace & { heading: Heading }> {
  for (let start = 0; start < size;) {
    const prefix = viewOf(read(start, FRAME_PREFIX));
    const headingAt = FRAME_PREFIX + prefix.getUint32(0, true), headingLength = prefix.getUint32(4, true);
    const heading = JSON.parse(decodeText(read(start + headingAt, headingLength), 0, headingLength));
    yield { start, length: headingAt + headingLength, heading };
    start += headingAt + headingLength;
  }
}

/** The frames that are all in memory. */
export function framesOf(bytes: Uint8Array): Generator<FramePlace & { heading: Heading }> {
  return framesIn(bytes.length, (start, length) => bytes.subarray(start, start + length));
}
