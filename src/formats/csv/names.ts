import { looseName } from "../../util/suggest.ts";
import type { ReadOptions } from "../options.ts";
import { describeColumns } from "./columns.ts";
import type { CsvDialect } from "./dialect.ts";
import { mayBeExtra } from "./profile.ts";
import type { SampledRow } from "./sample.ts";

/** The name of each column as the file gives it. `above` is the row over the header. */
export function namesIn(header: SampledRow, above: SampledRow | undefined, below: SampledRow[]): string[] {
  // A header of two rows has some names only in the upper one.
  const upper = above && !header.followsBlank && above.filled > 1 && above.width === header.width ? above.cells : [];
  const names = header.cells.map((name, index) =>
    name || (upper[index] && below.some((row) => row.cell(index)) ? upper[index] : "")
  );
  return fittedToRows(names, below);
}

/** Some programs end every row but the header with a delimiter, and some only the header. */
function fittedToRows(names: string[], below: SampledRow[]): string[] {
  const body = below.filter((row, index) =>
    (index > 0 && row.width === below[index - 1].width && row.width > 1) || (row.filled > 1 && !mayBeExtra(row))
  );
  const width = body[0]?.width;
  if (body.length < 2 || width === names.length || body.some((row) => row.width !== width)) return names;
  const spare = width < names.length ? names.slice(width) : body.flatMap((row) => row.cells.slice(names.length));
  return spare.every((cell) => cell === "") ? Array.from({ length: width }, (_, index) => names[index] ?? "") : names;
}

export function repeats(row: SampledRow | undefined, names: string[]): boolean {
  return row?.width === names.length && row.cells.every((cell, index) => looseName(cell) === looseName(names[index]));
}

/** The file's own columns, and those that only other files of the source have. */
export function columnsOf(
  names: string[],
  body: SampledRow[],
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
