// The values of results.

import type { Buffer } from "node:buffer";
import driver, { type FieldPacket } from "mysql2";
import type { Kinds } from "../../contracts/database.ts";
import { Decimal, numberFromJson } from "../../data/number.ts";
import type { Value } from "../../data/value.ts";
import { jsonOrText } from "../json.ts";
import { BOOLEAN, BYTES, DATE, FLOAT, INSTANT, INTEGER, LOCAL_TIME, NESTED, TEXT } from "../kinds.ts";

const { Types } = driver;

const BINARY_CHARSET = 63;

/** A `DECIMAL` with the most places that there may be stands for one without a fixed count. */
export const FREE_SCALE = 30;

/** How the driver's cells of one column become values. It is not asked about null. */
export interface Reader {
  kinds: Kinds;
  read?(cell: never): Value;
}

export function readerOf(field: FieldPacket): Reader {
  if (field.columnType === Types.JSON || field.extendedFormat === "json") return { kinds: NESTED, read: jsonOrText };
  switch (field.columnType) {
    case Types.TINY:
      if (field.columnLength !== 1) return { kinds: INTEGER };
      return { kinds: BOOLEAN, read: (cell: number) => cell === 0 || cell === 1 ? cell === 1 : cell };
    case Types.SHORT:
    case Types.INT24:
    case Types.LONG:
    case Types.YEAR:
      return { kinds: INTEGER };
    case Types.LONGLONG:
      return {
        kinds: INTEGER,
        read: (cell: number | string) => typeof cell === "string" ? numberFromJson(cell) : cell,
      };
    case Types.BIT:
      if (field.columnLength === 1) return { kinds: BOOLEAN, read: (cell: Buffer) => cell.at(-1) === 1 };
      return { kinds: INTEGER, read: (cell: Buffer) => numberFromJson(String(BigInt(`0x0${cell.toString("hex")}`))) };
    case Types.FLOAT:
      return { kinds: FLOAT, read: shortestFloat };
    case Types.DOUBLE:
      return { kinds: FLOAT };
    case Types.DECIMAL:
    case Types.NEWDECIMAL: {
      const isFree = field.decimals === FREE_SCALE;
      return { kinds: FLOAT, read: (cell: string) => Decimal.of(numberFromJson(isFree ? trimmed(cell) : cell)) };
    }
    case Types.DATE:
      return { kinds: DATE };
    case Types.DATETIME:
      return { kinds: LOCAL_TIME, read: isoTime };
    case Types.TIMESTAMP:
      return { kinds: INSTANT, read: (cell: string) => `${isoTime(cell)}Z` };
    case Types.TIME:
      return { kinds: TEXT, read: trimmed };
    case Types.NULL:
      return { kinds: 0 };
    case Types.GEOMETRY:
    case Types.VECTOR:
      // The driver would take these apart, and no column takes that back. It makes its parser after this call.
      Object.assign(field, { columnType: Types.BLOB, characterSet: BINARY_CHARSET });
  }
  if (field.characterSet !== BINARY_CHARSET) return { kinds: TEXT };
  return { kinds: BYTES, read: (cell: Buffer) => `\\x${cell.toString("hex")}` };
}

/** Without the zeros at the end of a fraction. */
function trimmed(text: string): string {
  return text.endsWith("0") && text.includes(".") ? text.replace(/\.?0+$/, "") : text;
}

function isoTime(text: string): string {
  return `${text.slice(0, 10)}T${trimmed(text.slice(11))}`;
}

/** As a double, the `FLOAT` 0.1 is 0.10000000149011612. */
function shortestFloat(float: number): number {
  for (let digits = 6;; digits++) {
    const short = Number(float.toPrecision(digits));
    if (Math.fround(short) === float || digits === 9) return short;
  }
}
