import { SoharaError } from "../../core/errors.ts";
import { show } from "../../core/json_write.ts";
import { didYouMean, looseName } from "../../core/suggest.ts";
import type { CellType, ReadOptions } from "../options.ts";
import { type CsvColumn, typedCell } from "./dialect.ts";
import { isPlaceholder, type SampledRow } from "./sample.ts";

/** The names and types of the columns, from the names as they are given and the first rows. */
export function describeColumns(
  given: string[],
  body: SampledRow[],
  options: ReadOptions,
  hasHeader: boolean,
): CsvColumn[] {
  const rows = body.filter(({ width, isFaulty }) =>
    !isFaulty && (width === given.length || (options.ragged && width < given.length))
  );
  const names = uniqueNames(given.map((name, index) => {
    const isUnused = hasHeader && !name.trim() && rows.every((row) => row.cell(index) === "");
    return isUnused ? null : name.trim() || `column_${index + 1}`;
  }));
  const declared = new Map(Array.from(options.types ?? [], ([name, type]) => [findColumn(name, names), type]));
  return names.map((name, index) => {
    const marks = marksOf(rows, index, options);
    if (declared.has(index)) return { name, type: declared.get(index)!, isDeclared: true, marks };
    const type = options.infer === false ? "string" : inferType(rows, index, marks, options.nulls ?? []);
    return { name, type, marks: type === "number" ? marks : undefined };
  });
}

/** The type that every cell with a vote fits. */
function inferType(rows: SampledRow[], index: number, marks: CsvColumn["marks"], nulls: string[]): CellType {
  let type: CellType | undefined;
  for (const row of rows) {
    if (type === "number" && !marks && row.hasShortNumber(index)) continue;
    const cell = row.cell(index);
    if (cell === "" || nulls.includes(cell) || isPlaceholder(cell)) continue;
    type ??= typedCell(cell, { type: "bool" }) === undefined ? "number" : "bool";
    if (typedCell(cell, { type, marks }) === undefined) return "string";
  }
  return type ?? "string";
}

/** Under a decimal comma, points group thousands, except in a column of what may be IP addresses. */
function marksOf(rows: SampledRow[], index: number, { decimal = ".", thousands }: ReadOptions): CsvColumn["marks"] {
  if (decimal === "." && !thousands) return undefined;
  const mayBeAddress = (row: SampledRow) => /^\d+(\.\d+){3}$/.test(row.cell(index));
  const hasAddresses = rows.some(mayBeAddress) && !rows.some((row) => row.cell(index).includes(","));
  return { decimal, thousands: thousands ?? (hasAddresses ? undefined : ".") };
}

function uniqueNames(names: (string | null)[]): (string | null)[] {
  const taken = new Set(names), uses = new Map<string, number>();
  return names.map((name) => {
    if (name === null) return null;
    let use = (uses.get(name) ?? 0) + 1;
    while (use > 1 && taken.has(`${name}_${use}`)) use++;
    uses.set(name, use);
    const unique = use === 1 ? name : `${name}_${use}`;
    taken.add(unique);
    return unique;
  });
}

function findColumn(name: string, names: (string | null)[]): number {
  const index = names.includes(name)
    ? names.indexOf(name)
    : names.findIndex((each) => each !== null && looseName(each) === looseName(name));
  if (index >= 0 || names.length === 0) return index;
  const hint = didYouMean(name, names.filter((each) => each !== null));
  throw new SoharaError(`a type is given for the column ${show(name)}, which the header does not have.${hint}`);
}
