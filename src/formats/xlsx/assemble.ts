import { ByteWriter, PADDING, viewOf } from "../../bytes/bytes.ts";
import { readAt } from "../../util/file_bytes.ts";
import { type NewZipEntry, zipOf } from "../zip/writer.ts";
import { MAX_WIDTH, writeText } from "./cell_writer.ts";
import { DEFAULT_SHEET } from "./encoder.ts";
import { FRAME_PREFIX, type FramePlace, framesIn } from "./frames.ts";
import { SheetLayout, WorkbookLayout } from "./layout.ts";
import { opening, partsAround, sheetPath } from "./parts.ts";
import { columnLetters } from "./range.ts";
import { Style } from "./styles.ts";

interface PlacedFrame extends FramePlace {
  rowCount: number;
  /** In the order of the sheet: which column each of the frame's is, and where it begins in the frame. */
  columns: { place: number; start: number }[];
}

const CHUNK_BYTES = 2 ** 18;
/** In characters. The margin also makes room for bold and for wide letters. */
const MIN_WIDTH = 8, MARGIN = 2.5;

/** The bytes of the workbook that holds the records of a spool. They don't depend on how those were batched. */
export async function* assemble(spool: string): AsyncGenerator<Uint8Array> {
  using file = Deno.openSync(spool);
  const layout = new WorkbookLayout(), frames = new Map<SheetLayout, PlacedFrame[]>();
  const read = (start: number, length: number) => readAt(file, start, new Uint8Array(length));
  for (const { start, length, heading } of framesIn(file.statSync().size, read)) {
    const sheet = layout.sheetFor(heading);
    const columns = sheet.add(heading).map((place, index) => ({ place, start: heading.columns[index].start }));
    columns.sort((a, b) => a.place - b.place);
    frames.getOrInsert(sheet, []).push({ start, length, rowCount: heading.rowCount, columns });
  }
  if (frames.size === 0) frames.set(new SheetLayout(DEFAULT_SHEET, false), []);

  const parts = Object.entries(partsAround([...frames.keys()]));
  yield* zipOf([
    ...parts.map(([name, xml]) => ({ name, chunks: [new TextEncoder().encode(xml)] })),
    ...frames.entries().map(([sheet, frames], index): NewZipEntry => ({
      name: sheetPath(index),
      chunks: sheetXml(sheet, frames, file),
      isHuge: mayBeHuge(sheet, frames),
    })),
  ]);
}

/** An address makes a cell less than twice as long as it is in the spool. */
function mayBeHuge({ rowCount }: SheetLayout, frames: PlacedFrame[]): boolean {
  return frames.reduce((sum, { length }) => sum + 2 * length, 32 * rowCount) >= 2 ** 32;
}

function* sheetXml(sheet: SheetLayout, frames: PlacedFrame[], file: Deno.FsFile): Generator<Uint8Array> {
  const out = new ByteWriter(2 * CHUNK_BYTES), rows = new RowAssembler(sheet.columns.length, out);
  writeHead(sheet, out);
  let row = +sheet.hasHeader, buffer = new Uint8Array();
  for (const { start, length, rowCount, columns } of frames) {
    if (buffer.length < length + PADDING) buffer = new Uint8Array(2 * length + PADDING);
    const view = viewOf(buffer), cursors = Int32Array.from(columns, ({ start }) => FRAME_PREFIX + start);
    const places = Int32Array.from(columns, ({ place }) => place);
    readAt(file, start, buffer.subarray(0, length));
    for (const last = row + rowCount; row < last;) {
      rows.write(++row, view, cursors, places);
      if (out.at < CHUNK_BYTES) continue;
      yield out.written().slice();
      out.at = 0;
    }
  }
  out.text("</sheetData></worksheet>");
  yield out.written();
}

const FROZEN_HEADER = '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/>';

/** All that comes before the first record. */
function writeHead({ columns, rowCount, hasHeader }: SheetLayout, out: ByteWriter): void {
  const header = new ByteWriter();
  const widths = columns.map(({ name, width }, place) => {
    const fitted = Math.max(MIN_WIDTH, width, hasHeader ? writeName(name, place, header) : 0) + MARGIN;
    return `<col min="${place + 1}" max="${place + 1}" width="${Math.min(fitted, MAX_WIDTH)}" customWidth="1"/>`;
  });
  out.text(opening("worksheet"));
  out.text(`<dimension ref="A1:${columnLetters(columns.length || 1)}${rowCount || 1}"/>`);
  out.text(`<sheetViews><sheetView workbookViewId="0">${hasHeader ? FROZEN_HEADER : ""}</sheetView></sheetViews>`);
  out.text(widths.length > 0 ? `<cols>${widths.join("")}</cols><sheetData>` : "<sheetData>");
  if (!hasHeader) return;
  out.text('<row r="1">');
  out.append(header.written());
  out.text("</row>");
}

/** Gives its width. */
function writeName(name: string, place: number, out: ByteWriter): number {
  const text = new ByteWriter();
  text.text(name);
  out.text(`<c r="${columnLetters(place + 1)}1`);
  return writeText({ bytes: text.bytes, view: text.view, start: 0, end: text.at }, out, Style.HEADER);
}

/** Puts the cells of a frame's columns into rows, and gives each its address. */
class RowAssembler {
  /** The start of a cell in each column, up to its row's number. */
  readonly #openings = new ByteWriter();
  readonly #ends: number[] = [0];
  readonly #number = new ByteWriter();

  constructor(width: number, readonly out: ByteWriter) {
    for (let column = 1; column <= width; column++) {
      this.#openings.text(`<c r="${columnLetters(column)}`);
      this.#ends.push(this.#openings.at);
    }
  }

  /** `cursors` say where each column's next cell lies in the frame, and are moved on. */
  write(row: number, frame: DataView, cursors: Int32Array, places: Int32Array): void {
    const { out } = this, number = this.#number, ends = this.#ends;
    number.at = 0;
    number.number(row);
    out.text('<row r="');
    out.copyText(number.view, 0, number.at);
    out.text('">');
    for (let column = 0; column < cursors.length; column++) {
      const start = cursors[column] + 4, end = cursors[column] = start + frame.getUint32(start - 4, true);
      if (end === start) continue;
      out.copyText(this.#openings.view, ends[places[column]], ends[places[column] + 1]);
      out.copyText(number.view, 0, number.at);
      out.copyBytes(frame, start, end);
    }
    out.text("</row>");
  }
}
