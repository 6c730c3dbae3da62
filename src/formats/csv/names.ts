import { looseName } from "../../util/suggest.ts";
import type { ReadOptions } from "../options.ts";
import { describeColumns } from "./columns.ts";
import type { CsvDialect } from "./dialect.ts";
import { mayBeExtra } from "./profile.ts";
import type { SampledRow } from "./sample.ts";

/** The name of each column as the file gives it. `above` is the row over the header. */
export function namesIn(header: SampledRow, above: SampledRow | undefined, below: Iterable<SampledRow>): string[] {
  // A header of two rows has some names only in the upper one.
  const upper = above && !header.followsBlank && above.filled > 1 && above.width === header.width ? above.cells : [];
  const names = header.cells.map((name, index) =>
    name || (upper[index] && Iterator.from(below).some((row) => row.cell(index)) ? upper[index] : "")
  );
  return fittedToRows(names, below);
}

/** Some programs end every row but the header with a delimiter, and some only the header. */
function fittedToRows(names: string[], below: Iterable<SampledRow>): string[] {
  const body: SampledRow[] = [];
  let above: SampledRow | undefined;
  for (const row of below) {
    if ((row.width === above?.width && row.width > 1) || (row.filled > 1 && !mayBeExtra(row))) {
      body.push(row);
      if (row.width === names.length || row.width !== body[0].width) return names;
    }
    above = row;
  }
  if (body.length < 2) return names;
  const [{ width }] = body;
  const spare = width < names.length ? names.slice(width) : body.flatMap((row) => row.cells.slice(names.length));
  return spare.every((cell) => cell === "") ? Array.from({ length: width }, (_, index) => names[index] ?? "") : names;
}

export function repeats(row: SampledRow | undefined, names: string[]): boolean {
  return row?.width === names.length && row.cells.every((cell, index) => looseName(cell) === looseName(names[index]));
}

/** The file's own columns, and those that only other files of the source have. */
export function columnsOf(
  names: string[],
  body: Iterable<SampledRow>,
  options: ReadOptions,
  hasHeader: boolean,
): Pick<CsvDialect, "columns" | "absent"> {
  const describe = (types: ReadOptions["types"]) => describeColumns(names, body, { ...options, types }, hasHeader);
  const own = new Set(options.allColumns && describe(undefined).map(({ name }) => looseName(name ?? "")));
  const absent = options.allColumns?.map(({ name }) => name!).filter((name) => !own.has(looseName(name)));
  if (!absent?.length || own.size === 0) return { columns: describe(options.types) };
  const lacking = new Set(absent.map(looseName));
  const types = new Map([...options.types ?? []].filter(([name]) => !lacking.has(looseName(name))));
  return { columns: describe(types), absent };
}
