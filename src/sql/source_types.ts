// A record is JSON, which does not tell bytes from text, a JSON string from text that spells JSON, or JSON's null from
// SQL's. So the events of a database's changes carry that as metadata, which stays with a record wherever it waits.

import type { Kinds, ResultColumn } from "../contracts/database.ts";
import { Batch } from "../data/batch.ts";
import type { Fields, Value } from "../data/value.ts";
import { BOOLEAN, BYTES, DATE, FLOAT, INSTANT, INTEGER, LOCAL_TIME, NESTED, TEXT } from "./kinds.ts";
import { DeclaredColumn } from "./rows.ts";

const TYPES = "column_types", JSON_NULLS = "json_nulls";

/** The columns of a change's rows that hold JSON's null. */
export type JsonNulls = Record<"old" | "new", string[]>;

/** What the tables that some changes come from say of a column. */
export interface SourceColumn {
  kinds: Kinds;
  /** The rows in which it holds JSON's null. */
  jsonNulls: Set<number>;
}

/** Stores hold these names. */
const KINDS = new Map([
  ["boolean", BOOLEAN],
  ["integer", INTEGER],
  ["number", FLOAT],
  ["text", TEXT],
  ["bytes", BYTES],
  ["date", DATE],
  ["timestamp", LOCAL_TIME],
  ["timestamptz", INSTANT],
  ["json", NESTED],
]);

const NAMES = new Map(Array.from(KINDS, ([name, kinds]) => [kinds, name]));

/** One table's part of the metadata. */
export function spellTypes(table: string, columns: readonly ResultColumn[]): string {
  const types = Object.fromEntries(columns.map(({ name, kinds }) => [name, NAMES.get(kinds)]));
  return `${JSON.stringify(table)}:${JSON.stringify(types)}`;
}

/** Gathers the metadata of one event. */
export class ChangeMetadata {
  readonly #types = new Map<string, string>();
  /** By the record's place in the event. */
  #jsonNulls?: Record<number, JsonNulls>;
  #count = 0;

  /** Call it for each record. `types` is from `spellTypes`. */
  add(table: string, types: string, jsonNulls?: JsonNulls): void {
    this.#types.set(table, types);
    if (jsonNulls) (this.#jsonNulls ??= {})[this.#count] = jsonNulls;
    this.#count++;
  }

  toString(): string {
    const jsonNulls = this.#jsonNulls ? `,"${JSON_NULLS}":${JSON.stringify(this.#jsonNulls)}` : "";
    return `{"${TYPES}":{${[...this.#types.values()]}}${jsonNulls}}`;
  }
}

/** By name. `side` says which row of each change is meant. It is empty for records that are no changes. */
export function sourceColumns(changes: Batch, side: keyof JsonNulls): Map<string, SourceColumn> {
  const tables = changes.column("table"), seen = new Set<Fields>(), columns = new Map<string, SourceColumn>();
  const columnOf = (name: string) => columns.getOrInsertComputed(name, () => ({ kinds: 0, jsonNulls: new Set() }));
  for (const row of changes.rows) {
    const { metadata, path } = changes.lineage(row), ofEvent = metadata?.get(TYPES);
    if (!(ofEvent instanceof Map)) continue;
    const nulls = (metadata!.get(JSON_NULLS) as Fields | undefined)?.get(String(path?.[0] ?? 0)) as Fields | undefined;
    for (const name of nulls?.get(side) as string[] ?? []) columnOf(name).jsonNulls.add(row);
    const types = ofEvent.size === 1 ? ofEvent.values().next().value : ofEvent.get(tables.value(row) as string);
    if (!(types instanceof Map) || seen.has(types)) continue;
    seen.add(types);
    for (const [name, type] of types) columnOf(name).kinds |= KINDS.get(type as string) ?? 0;
  }
  return columns;
}

/** The batch, whose columns carry their types as those of a query's result do. */
export function withSourceColumns(batch: Batch, columns: ReadonlyMap<string, SourceColumn>): Batch {
  if (columns.size === 0) return batch;
  const column = (name: string) => {
    const plain = batch.column(name), source = columns.get(name);
    if (!source) return plain;
    const rows = new Array<Value[]>(batch.backing.rowCount).fill([null]);
    for (const row of batch.rows) rows[row] = [plain.value(row)];
    return new DeclaredColumn(rows, 0, source.kinds, source.jsonNulls);
  };
  return new Batch({ ...batch.backing, column }, batch.rows);
}
