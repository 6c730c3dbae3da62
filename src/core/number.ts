import { RecordError } from "./errors.ts";

/** A number whose spelling a JavaScript number would lose, such as `1.10`, `1e3` or a 19-digit id. */
export class Exact {
  /** The nearest double. */
  readonly number: number;

  /** `text` is a JSON number. */
  constructor(readonly text: string) {
    this.number = Number(text);
  }

  toString(): string {
    return this.text;
  }
}

/** Exact arithmetic on `1e999999999` would fill the memory with zeros. */
const MAX_DECIMAL_EXPONENT = 1000;

/** A number typed `decimal`, worth `units / 10 ** scale`. It adds, subtracts and multiplies exactly. */
export class Decimal extends Exact {
  constructor(readonly units: bigint, readonly scale: number) {
    super(spellDecimal(units, scale));
  }

  /** The same value with the same count of digits after the point. */
  static of(value: Numeric): Decimal {
    if (value instanceof Decimal) return value;
    const text = String(value), point = text.indexOf(".");
    if (text.length <= DOUBLE_DIGITS && !text.includes("e") && !text.includes("E")) {
      // So few digits scale to their units within far less than a half, which spares parsing them.
      const places = point < 0 ? 0 : text.length - point - 1;
      return new Decimal(BigInt(Math.round(toDouble(value) * 10 ** places)), places);
    }
    const [, sign, whole, fraction = "", exponent = "0"] = SPELLED_NUMBER.exec(text)!;
    if (Math.abs(Number(exponent)) > MAX_DECIMAL_EXPONENT) {
      throw new RecordError(`${value} is out of range for a decimal, whose exponent may be ±${MAX_DECIMAL_EXPONENT}`);
    }
    const scale = fraction.length - Number(exponent);
    const units = BigInt(sign + whole + fraction);
    return scale < 0 ? new Decimal(units * 10n ** BigInt(-scale), 0) : new Decimal(units, scale);
  }

  plus(other: Decimal): Decimal {
    const scale = Math.max(this.scale, other.scale);
    return new Decimal(this.#unitsAt(scale) + other.#unitsAt(scale), scale);
  }

  times(other: Decimal): Decimal {
    return new Decimal(this.units * other.units, this.scale + other.scale);
  }

  negated(): Decimal {
    return new Decimal(-this.units, this.scale);
  }

  /** Rounds half away from zero to `digits` places, which may be negative. */
  rounded(digits: number): Decimal {
    if (digits >= this.scale) return new Decimal(this.#unitsAt(digits), digits);
    const step = 10n ** BigInt(this.scale - digits);
    const units = (this.units + (this.units < 0n ? -step : step) / 2n) / step;
    return digits < 0 ? new Decimal(units * 10n ** BigInt(-digits), 0) : new Decimal(units, digits);
  }

  #unitsAt(scale: number): bigint {
    return scale === this.scale ? this.units : this.units * 10n ** BigInt(scale - this.scale);
  }
}

function spellDecimal(units: bigint, scale: number): string {
  if (scale === 0) return String(units);
  const digits = String(units < 0n ? -units : units).padStart(scale + 1, "0");
  return `${units < 0n ? "-" : ""}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

/** Always finite when it is a JavaScript number. */
export type Numeric = number | Exact;

export function isNumeric(value: unknown): value is Numeric {
  return typeof value === "number" || value instanceof Exact;
}

export function toDouble(value: Numeric): number {
  return typeof value === "number" ? value : value.number;
}

/** The value of a JSON number, wrapped only where its spelling would otherwise change. */
export function numberFromJson(text: string): Numeric {
  const number = Number(text);
  return String(number) === text ? number : new Exact(text);
}

const SPELLED_NUMBER = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:[eE]([+-]?\d+))?$/;

/** The number that `text` spells, if any. Unlike JSON, this allows `+1`, `007`, `.5` and spaces around. */
export function spelledNumber(text: string): Numeric | undefined {
  const trimmed = text.trim();
  if (!startsLikeNumber(trimmed)) return undefined;
  const number = Number(trimmed);
  if (Number.isFinite(number) && String(number) === trimmed) return number;
  const match = SPELLED_NUMBER.exec(trimmed);
  if (!match) return undefined;
  const [, sign, whole, fraction, exponent] = match;
  return numberFromJson(
    (sign === "-" ? sign : "") + (whole.replace(/^0+/, "") || "0") + (fraction ? `.${fraction}` : "") +
      (exponent ? `e${exponent}` : ""),
  );
}

/** Turns away words, codes and dates at a glance: after a sign and digits, a number ends or has a point or exponent. */
function startsLikeNumber(text: string): boolean {
  for (let at = 0; at < text.length; at++) {
    const unit = text.charCodeAt(at);
    if ((unit >= 0x30 && unit <= 0x39) || (at === 0 && (unit === 0x2b || unit === 0x2d))) continue;
    return unit === 0x2e || (at > 0 && (unit | 0x20) === 0x65);
  }
  return text.length > 0;
}

/** The value `sign * 0.digits * 10 ** point`, with no zero at either end of `digits`. */
export interface Scientific {
  sign: number;
  digits: string;
  point: number;
}

export function scientific(value: Numeric): Scientific {
  const [, sign, whole, fraction = "", exponent = "0"] = SPELLED_NUMBER.exec(String(value))!;
  const all = whole + fraction;
  const first = all.search(/[1-9]/);
  if (first < 0) return { sign: 0, digits: "", point: 0 };
  let end = all.length;
  while (all[end - 1] === "0") end--;
  return { sign: sign === "-" ? -1 : 1, digits: all.slice(first, end), point: whole.length - first + Number(exponent) };
}

/** Orders by decimal value, so neighbouring 19-digit ids differ and `1.10` equals `1.1`. */
export function compareNumbers(a: Numeric, b: Numeric): number {
  const x = toDouble(a), y = toDouble(b);
  if (x !== y) return x < y ? -1 : 1;
  if (a === b || (fitsDouble(a) && fitsDouble(b))) return 0;
  const p = scientific(a), q = scientific(b);
  if (p.sign !== q.sign) return p.sign - q.sign;
  if (p.point !== q.point) return p.sign * Math.sign(p.point - q.point);
  return p.digits === q.digits ? 0 : p.digits < q.digits ? -p.sign : p.sign;
}

/** Every decimal of this many digits survives a trip through a double. */
export const DOUBLE_DIGITS = 15;

/** All that a double holds exactly. They are parsed, as `10 ** power` may be off. */
export const POWERS_OF_TEN: Float64Array = Float64Array.from({ length: 23 }, (_, power) => Number(`1e${power}`));

/** Whether the nearest double prints as the same decimal value. */
export function fitsDouble(value: Numeric): boolean {
  if (typeof value === "number") return true;
  if (!Number.isFinite(value.number)) return false;
  if (value.text.length <= DOUBLE_DIGITS && Math.abs(value.number) > 1e-300) return true;
  const spelled = scientific(value), held = scientific(value.number);
  return spelled.digits === held.digits && spelled.point === held.point;
}

/** The value where double arithmetic and comparison are right for it, else NaN. */
export function doubleOf(value: unknown): number {
  if (typeof value === "number") return value;
  return value instanceof Exact && !(value instanceof Decimal) && fitsDouble(value) ? value.number : NaN;
}

/** One spelling for all numbers that `compareNumbers` holds equal. Long integers keep their plain digits. */
export function canonicalNumber(value: Numeric): string {
  if (fitsDouble(value)) return String(toDouble(value));
  const { sign, digits, point } = scientific(value);
  const isPlainInteger = point >= digits.length && point <= MAX_DECIMAL_EXPONENT;
  return (sign < 0 ? "-" : "") + (isPlainInteger ? digits.padEnd(point, "0") : `0.${digits}e${point}`);
}
