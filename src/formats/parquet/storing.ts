import { ByteWriter, decodeText } from "../../bytes/bytes.ts";
import { compareNumbers, Decimal, fitsDouble, isNumeric, scientific, toDouble } from "../../data/number.ts";
import { SECONDS_PER_DAY, secondsOf } from "../../data/time/calendar.ts";
import { readIso } from "../../data/time/iso.ts";
import type { Value } from "../../data/value.ts";
import { FIXED_BYTES } from "./metadata.ts";
import { JULIAN_EPOCH, shortestFloat, spellerOf } from "./spelling.ts";
import { type Leaf, meaningOf, widthOf } from "./types.ts";

/** Stores a value that is not null at `at`. It gives false unless reading that would give the same value again. */
export type Storer = (value: Value, view: DataView, at: number) => boolean;

/** For the types whose values have a fixed width, and can be told from their values. */
export function storerOf(leaf: Leaf): Storer | undefined {
  const meaning = meaningOf(leaf), width = widthOf(leaf);
  if (width === 0) return undefined;
  const storeUnits = (units: bigint, view: DataView, at: number) => {
    if (leaf.physical === FIXED_BYTES) {
      for (let index = width - 1; index >= 0; index--, units >>= 8n) view.setUint8(at + index, Number(units & 255n));
    } else if (width === 4) view.setInt32(at, Number(units), true);
    else view.setBigInt64(at, units, true);
    return true;
  };
  switch (meaning.kind) {
    case "integer":
      return (value, view, at) => {
        if (!isInteger(value)) return false;
        const units = BigInt(String(value)), wrap = meaning.isSigned ? BigInt.asIntN : BigInt.asUintN;
        return wrap(meaning.bits, units) === units && storeUnits(units, view, at);
      };
    case "decimal":
      return (value, view, at) => {
        if (!isNumeric(value)) return false;
        const { digits, point } = scientific(value), { scale, precision } = meaning;
        if (digits && (point > precision - scale || digits.length - point > scale)) return false;
        return storeUnits(digits ? Decimal.of(value).rounded(scale).units : 0n, view, at);
      };
    case "float":
      return width === 2 ? undefined : (value, view, at) => {
        if (!isNumeric(value) || value instanceof Decimal || !fitsDouble(value)) return false;
        const number = toDouble(value);
        if (width === 8) view.setFloat64(at, number, true);
        else view.setFloat32(at, number, true);
        return width === 8 || compareNumbers(shortestFloat(Math.fround(number)), number) === 0;
      };
    case "date":
      return checked(leaf, (text, view, at) => storeUnits(ticksOf(text, 0) / BigInt(SECONDS_PER_DAY), view, at));
    case "time":
    case "timestamp": {
      const day = meaning.kind === "time" ? "1970-01-01T" : "";
      return checked(leaf, (text, view, at) => storeUnits(ticksOf(day + text, meaning.digits), view, at));
    }
    case "int96":
      return checked(leaf, (text, view, at) => {
        const days = Math.floor(Number(ticksOf(text, 0)) / SECONDS_PER_DAY);
        view.setBigInt64(at, ticksOf(text, 9) - BigInt(days * SECONDS_PER_DAY) * 1_000_000_000n, true);
        view.setInt32(at + 8, days + JULIAN_EPOCH, true);
      });
    case "binary":
      return checked(leaf, (text, view, at) => {
        new Uint8Array(view.buffer, view.byteOffset + at, width).set(bytesOf(text).subarray(0, width));
      });
    case "uuid":
      return checked(leaf, (text, view, at) => {
        const hex = text.replaceAll("-", "");
        if (/^[\da-f]{32}$/.test(hex)) new Uint8Array(view.buffer, view.byteOffset + at, 16).setFromHex(hex);
      });
  }
}

/** Whether it is spelt as a whole number, which `1.0` and `1e3` are not. */
export function isInteger(value: Value): boolean {
  if (typeof value === "number") return Number.isSafeInteger(value) || /^-?\d+$/.test(String(value));
  return isNumeric(value) && !(value instanceof Decimal) && /^-?\d+$/.test(value.text);
}

/** What binary values are spelt as. */
export const SPELT_BYTES = /^(?:[ !#-&(-[\]-~]|\\x(?:[0189A-F][\dA-F]|2[27]|5C|7F))*$/;

export function bytesOf(text: string): Uint8Array {
  const latin1 = text.replace(/\\x(..)/g, (_, hex) => String.fromCharCode(parseInt(hex, 16)));
  return Uint8Array.from(latin1, (letter) => letter.charCodeAt(0));
}

const spelling = new ByteWriter();

/** `store` may do anything with text that is not of the type, since what it stored is spelt again and compared. */
function checked(leaf: Leaf, store: (text: string, view: DataView, at: number) => unknown): Storer {
  const spell = spellerOf(leaf), width = widthOf(leaf);
  return (value, view, at) => {
    if (typeof value !== "string") return false;
    store(value, view, at);
    spelling.at = 0;
    spell(view, at, at + width, spelling);
    return decodeText(spelling.bytes, 0, spelling.at) === value;
  };
}

/** Since the epoch, in a unit with this many digits after the point. */
function ticksOf(text: string, digits: number): bigint {
  const spelt = readIso(text);
  if (!spelt) return 0n;
  return BigInt(secondsOf(spelt)) * BigInt(10 ** digits) + BigInt(Math.floor(spelt.nanos / 10 ** (9 - digits)));
}
