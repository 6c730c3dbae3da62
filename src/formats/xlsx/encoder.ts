import { heap } from "../../bytes/arena.ts";
import { ByteWriter, decodeText, PADDING, viewOf } from "../../bytes/bytes.ts";
import type { Report } from "../../contracts/output.ts";
import type { Batch } from "../../data/batch.ts";
import { cellKind, cellLength, type Cells, Kind } from "../../data/cells.ts";
import type { Column } from "../../data/column.ts";
import { isDigit } from "../../data/json_read.ts";
import { show } from "../../data/json_write.ts";
import { isOfNumbers, Notated } from "../../data/notation.ts";
import type { Spelt } from "../../data/time/calendar.ts";
import { exists, readDate } from "../../data/time/written.ts";
import { readIso } from "../../data/time/iso.ts";
import { bytesAt, type KernelArena } from "../../kernels/memory.ts";
import { RecordError } from "../../util/errors.ts";
import type { Encoder } from "../format.ts";
import type { SheetName } from "../format_type.ts";
import { encodeRows } from "../rows/framing.ts";
import { OutputColumns } from "../rows/output_columns.ts";
import {
  checkLength,
  type Span,
  writeBoolean,
  writeNumber,
  writeText,
  writeTime,
  writeTimeOfDay,
} from "./cell_writer.ts";
import { type Heading, writeFrame } from "./frames.ts";
import { tooManyColumns } from "./layout.ts";
import { MAX_COLUMNS } from "./range.ts";

export interface EncoderSettings extends Pick<Heading, "hasHeader" | "mayOverflow"> {
  sheet: SheetName;
  /** The fields to write, if the user chose them. */
  columns?: readonly string[];
  /** The fields that were declared as text, which is then never taken for a date. */
  textFields: ReadonlySet<string>;
}

const BYTES_PER_CELL = 48;
/** A frame is held in memory, however wide its records are, and however many different fields they have. */
const MOST_CELLS = 2 ** 17;
const DASH = 0x2d, COLON = 0x3a, BRACKET = 0x5b, BRACE = 0x7b, SMALL_T = 0x74;

/** Turns batches into the frames of a spool. Each frame names its own columns, so there is nothing to settle. */
export class XlsxEncoder implements Encoder {
  /** The columns of input that has had no records so far. */
  #announced?: readonly string[];

  constructor(readonly settings: EncoderSettings) {}

  encode(batch: Batch, report: Report): Uint8Array {
    const { sheet } = this.settings, { hasFixedColumns, shapes } = batch.backing;
    if (hasFixedColumns) this.#announced ??= shapes[0].names;
    if (typeof sheet === "string") return this.#frames(sheet, batch, report);
    const out = new ByteWriter(0, heap);
    for (const [name, rows] of rowsBySheet(batch, sheet(batch, report), report)) {
      out.append(this.#frames(name, batch.select(Int32Array.from(rows)), report));
    }
    return out.written();
  }

  share(): true {
    return true;
  }

  adopt(): void {}

  begin(encoded: Uint8Array): Uint8Array[] {
    return [encoded];
  }

  end(isEmpty: boolean): Uint8Array {
    const { sheet, columns: names = this.#announced } = this.settings, out = new ByteWriter();
    if (!isEmpty || !names) return out.written();
    const columns = names.map((name) => ({ name, start: 0, width: 0 }));
    writeFrame(out, () => this.#heading(typeof sheet === "string" ? sheet : DEFAULT_SHEET, 0, columns, false));
    return out.written();
  }

  #frames(sheet: string, given: Batch, report: Report): Uint8Array {
    const { batch, columns } = new OutputColumns(this.settings.columns).fit(given, report);
    const bytesPerRow = BYTES_PER_CELL * Math.min(columns.length, batch.backing.shapes[0]?.names.length ?? 0);
    return encodeRows(batch, report, bytesPerRow, (rows, out, scratch) => {
      const output = new OutputColumns(this.settings.columns), { columns } = output.fit(batch.select(rows), report);
      // The rows are then tried in halves, so only a record that is too wide by itself fails.
      if (columns.length > MAX_COLUMNS || rows.length * columns.length > MOST_CELLS) {
        throw new RecordError(`the record ${tooManyColumns()}`);
      }
      writeFrame(out, (base) => {
        const written = output.names!.map((name, index) => {
          const start = out.at - base;
          return { name, start, width: this.#writeColumn(name, columns[index], rows, out, scratch) };
        });
        return this.#heading(sheet, rows.length, written, !!batch.backing.hasFixedColumns);
      });
    });
  }

  #heading(sheet: string, rowCount: number, columns: Heading["columns"], hasLooseNames: boolean): Heading {
    const { hasHeader, mayOverflow } = this.settings;
    return { sheet, rowCount, columns, hasHeader, hasLooseNames, mayOverflow };
  }

  /** Gives the width of its widest cell. */
  #writeColumn(name: string, column: Column, rows: Int32Array, out: ByteWriter, scratch: KernelArena): number {
    const cells = column.cells(rows, scratch, "text"), span = spanOver(cells);
    const mayHoldTimes = !this.settings.textFields.has(name);
    let widest = 0;
    try {
      checkLength(name);
      for (let index = 0; index < rows.length; index++) {
        out.uint32(0);
        const start = out.at, kind = cellKind(cells, index);
        span.end = (span.start = cells[2 * index]) + cellLength(cells, index);
        if (span.end === span.start) continue;
        const width = kind === Kind.NUMBER
          ? writeNumber(span, out)
          : kind === Kind.JSON
          ? writeJson(span, out)
          : mayHoldTimes && writeAsTime(span, column, rows[index], out) || writeText(span, out);
        out.view.setUint32(start - 4, out.at - start, true);
        widest = Math.max(widest, width);
      }
    } catch (error) {
      throw error instanceof RecordError ? new RecordError(`the field ${show(name)}: ${error.message}`) : error;
    }
    return widest;
  }
}

export const DEFAULT_SHEET = "Sheet1";

function rowsBySheet(batch: Batch, sheetOf: (row: number) => string, report: Report): Map<string, number[]> {
  const sheets = new Map<string, number[]>();
  for (const row of batch.rows) {
    try {
      sheets.getOrInsertComputed(sheetOf(row), () => []).push(row);
    } catch (error) {
      if (!(error instanceof RecordError)) throw error;
      report.fail(batch, row, error);
    }
  }
  return sheets;
}

/** Kernel memory up to the last of the cells, so that an address is an offset. */
function spanOver(cells: Cells): Span {
  let end = 0;
  for (let index = 0; 2 * index < cells.length; index++) {
    if (cellLength(cells, index) > 0) end = Math.max(end, cells[2 * index] + cellLength(cells, index));
  }
  const bytes = bytesAt(0, end + PADDING);
  return { bytes, view: viewOf(bytes), start: 0, end: 0 };
}

/** A boolean is spelt as it was read, in any letter case. An array or an object is written as its JSON. */
function writeJson(span: Span, out: ByteWriter): number {
  const first = span.bytes[span.start];
  return first === BRACKET || first === BRACE ? writeText(span, out) : writeBoolean((first | 0x20) === SMALL_T, out);
}

/** Text is a time if it is in ISO 8601, or comes from a column of dates. For other text this gives 0. */
function writeAsTime({ bytes, start, end }: Span, column: Column, row: number, out: ByteWriter): number {
  const length = end - start;
  if (length < "1/2/26".length || length > LONGEST_TIME) return 0;
  const isFigure = isDigit(bytes[start]);
  if (isFigure && length === "10:00:00".length && bytes[start + 2] === COLON) {
    const [, hour, minute, second] = /^([01]\d|2[0-3]):([0-5]\d):([0-5]\d)$/.exec(decodeText(bytes, start, end)) ?? [];
    return hour ? writeTimeOfDay(3600 * +hour + 60 * +minute + +second, out) : 0;
  }
  const time = isFigure && bytes[start + 4] === DASH && bytes[start + 7] === DASH
    ? readIso(decodeText(bytes, start, end))
    : isDigit(bytes[end - 1]) || isFigure
    ? notatedDate(column, row)
    : undefined;
  return exists(time) ? writeTime(time, out) : 0;
}

const LONGEST_TIME = 40;

function notatedDate(column: Column, row: number): Spelt | undefined {
  const value = column.mayHaveNotation && column.value(row);
  if (!(value instanceof Notated) || isOfNumbers(value.notation)) return undefined;
  try {
    return readDate(value.text, value.notation);
  } catch (error) {
    // A date that could mean two days stays as it was written.
    if (error instanceof RecordError) return undefined;
    throw error;
  }
}
