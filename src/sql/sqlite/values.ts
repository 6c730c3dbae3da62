import { Buffer } from "node:buffer";
import type { Kinds } from "../../contracts/database.ts";
import { toText } from "../../data/json_write.ts";
import { numberFromJson } from "../../data/number.ts";
import type { Value } from "../../data/value.ts";
import { jsonOrText } from "../json.ts";
import { BOOLEAN, BYTES, FLOAT, INTEGER, kindOf, LONG, NESTED, TEXT } from "../kinds.ts";

/** What SQLite stores. A JavaScript number is a REAL, and a `bigint` an INTEGER. */
export type Cell = null | number | bigint | string | Uint8Array;

/** What a column converts its values to, where it can. */
export type Affinity = "integer" | "text" | "none" | "real" | "numeric";

/** By the rules of https://sqlite.org/datatype3.html. */
export function affinityOf(type: string): Affinity {
  if (/int/i.test(type)) return "integer";
  if (/char|clob|text/i.test(type)) return "text";
  if (/blob|^$/i.test(type)) return "none";
  return /real|floa|doub/i.test(type) ? "real" : "numeric";
}

/** What a declared type says of its values. SQLite itself knows neither booleans nor JSON. */
export function kindsOfType(type: string): Kinds {
  if (/^bool/i.test(type)) return BOOLEAN;
  if (/^json/i.test(type)) return NESTED;
  if (/^blob/i.test(type)) return BYTES;
  return { integer: INTEGER, text: TEXT, real: FLOAT, none: 0, numeric: 0 }[affinityOf(type)];
}

/** A number that SQLite has no type for becomes text, which keeps its digits. */
export function toCell(value: Value): Cell {
  if (value === null || typeof value === "string") return value;
  const kind = kindOf(value);
  if (kind === BOOLEAN) return value ? 1n : 0n;
  if (kind & (INTEGER | LONG)) return BigInt(String(value));
  return kind === FLOAT ? Number(String(value)) : toText(value);
}

export function fromCell(cell: Cell, kinds: Kinds): Value {
  if (typeof cell === "string") return kinds === NESTED ? jsonOrText(cell) : cell;
  if (typeof cell === "number") return Number.isFinite(cell) ? cell : String(cell);
  if (typeof cell !== "bigint") return cell && `\\x${Buffer.from(cell).toString("hex")}`;
  if (kinds === BOOLEAN && (cell === 0n || cell === 1n)) return cell === 1n;
  const number = Number(cell);
  return Number.isSafeInteger(number) ? number : numberFromJson(String(cell));
}
