import { SoharaError } from "../../util/errors.ts";
import { show } from "../../data/json_write.ts";
import { didYouMean, looseName } from "../../util/suggest.ts";
import type { ReadOptions } from "../options.ts";
import type { SampledRow } from "./sample.ts";
import type { CsvColumn } from "./typing.ts";

/** The names of the columns, and the types that were declared. The others are text until `withTypes` has seen them. */
export function describeColumns(
  given: string[],
  body: Iterable<SampledRow>,
  options: ReadOptions,
  hasHeader: boolean,
): CsvColumn[] {
  const rows = () =>
    Iterator.from(body).filter(({ width, isFaulty }) =>
      !isFaulty && (width === given.length || (options.ragged && width < given.length))
    );
  const isUnused = given.map((name, index) =>
    hasHeader && !name.trim() && rows().every((row) => row.cell(index) === "")
  );
  // A record needs at least one field.
  const keepsAll = isUnused.every(Boolean);
  const names = uniqueNames(given.map((name, i) => isUnused[i] && !keepsAll ? null : name.trim() || `column_${i + 1}`));
  const declared = new Map(Array.from(options.types ?? [], ([name, type]) => [findColumn(name, names), type]));
  return names.map((name, index) =>
    declared.has(index) ? { name, type: declared.get(index)!, isDeclared: true } : { name, type: "string" }
  );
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
