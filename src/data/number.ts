import { POWERS_OF_TEN } from "../bytes/powers_of_ten.ts";
import { RecordError } from "../util/errors.ts";

/** Every decimal of this many digits survives a trip through a double. */
export const DOUBLE_DIGITS = 15;

/** A number whose spelling a JavaScript number would lose, such as `1.10`, `1e3` or a 19-digit id. */
export class Exact {
  // V8 makes an object far faster when its fields are assigned, and not defined as class fields are.
  declare private readonly spelling: string;
  /** The nearest double. */
  declare readonly number: number;

  /** `text` is a JSON number. */
  constructor(text: string, number: number = Number(text)) {
    this.spelling = text;
    this.number = number;
  }

  get text(): string {
    return this.spelling;
  }

  toString(): string {
    return this.text;
  }
}

/** A number that was inferred from a cell such as `1.234,50`. Expressions that want text get the cell as it was written. */
export class Respelt extends Exact {
  declare readonly written: string;

  constructor(text: string, written: string) {
    super(text);
    this.written = written;
  }
}

/** A whole number of any size. It is a `number` wherever that holds it, which costs a tenth of a `bigint`. */
type Whole = number | bigint;

function narrowed(whole: Whole): Whole {
  if (typeof whole === "number") return (whole | 0) === whole ? whole | 0 : whole;
  return Number.isSafeInteger(Number(whole)) ? Number(whole) : whole;
}

function sumOf(a: Whole, b: Whole): Whole {
  const sum = typeof a === "number" && typeof b === "number" ? a + b : NaN;
  return Math.abs(sum) <= Number.MAX_SAFE_INTEGER ? sum : BigInt(a) + BigInt(b);
}

function productOf(a: Whole, b: Whole): Whole {
  const product = typeof a === "number" && typeof b === "number" ? a * b : NaN;
  return Math.abs(product) <= Number.MAX_SAFE_INTEGER ? product : BigInt(a) * BigInt(b);
}

/** Towards zero. The quotient of two safe integers is never rounded up to a whole number. */
function quotientOf(a: Whole, b: Whole): Whole {
  return typeof a === "number" && typeof b === "number" ? Math.trunc(a / b) : BigInt(a) / BigInt(b);
}

function tenTo(power: number): Whole {
  return power <= DOUBLE_DIGITS ? POWERS_OF_TEN[power] : 10n ** BigInt(power);
}

/** Exact arithmetic on `1e999999999` would fill the memory with zeros. */
const MAX_DECIMAL_EXPONENT = 1000;

/** A number typed `decimal`, worth `units / 10 ** scale`. It adds, subtracts and multiplies exactly. */
export class Decimal extends Exact {
  declare private readonly whole: Whole;
  declare readonly scale: number;

  constructor(units: Whole, scale: number) {
    const whole = narrowed(units);
    // Most decimals are steps of a calculation, and are never spelt.
    super("", typeof whole === "number" && scale <= 22 ? whole / POWERS_OF_TEN[scale] : Number(`${whole}e-${scale}`));
    this.whole = whole;
    this.scale = scale;
  }

  /** The same value with the same count of digits after the point. */
  static of(value: Numeric): Decimal {
    if (value instanceof Decimal) return value;
    const number = toDouble(value), places = shortScale(value);
    // So few digits scale to their units within far less than a half, which spares parsing them.
    if (places >= 0) return new Decimal(Math.round(number * POWERS_OF_TEN[places]), places);
    const [, sign, whole, fraction = "", exponent = "0"] = SPELLED_NUMBER.exec(String(value))!;
    if (Math.abs(Number(exponent)) > MAX_DECIMAL_EXPONENT) {
      throw new RecordError(`${value} is out of range for a decimal, whose exponent may be ±${MAX_DECIMAL_EXPONENT}`);
    }
    return Decimal.#scaled(BigInt(sign + whole + fraction), fraction.length - Number(exponent));
  }

  static #scaled(units: Whole, scale: number): Decimal {
    return scale < 0 ? new Decimal(productOf(units, tenTo(-scale)), 0) : new Decimal(units, scale);
  }

  get units(): bigint {
    return BigInt(this.whole);
  }

  override get text(): string {
    const { whole, scale } = this;
    if (scale === 0) return String(whole);
    const digits = String(whole < 0 ? -whole : whole).padStart(scale + 1, "0");
    return `${whole < 0 ? "-" : ""}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
  }

  /** Whether it has no more digits than a double keeps. */
  get isShort(): boolean {
    return typeof this.whole === "number" && Math.abs(this.whole) < 1e15 && this.scale <= DOUBLE_DIGITS;
  }

  plus(other: Decimal): Decimal {
    const scale = Math.max(this.scale, other.scale);
    return new Decimal(sumOf(this.unitsAt(scale), other.unitsAt(scale)), scale);
  }

  times(other: Decimal): Decimal {
    return new Decimal(productOf(this.whole, other.whole), this.scale + other.scale);
  }

  negated(): Decimal {
    return new Decimal(-this.whole, this.scale);
  }

  /** Rounds half away from zero to `digits` places, which may be negative. */
  rounded(digits: number): Decimal {
    if (digits >= this.scale) return new Decimal(this.unitsAt(digits), digits);
    const half = productOf(this.whole < 0 ? -5 : 5, tenTo(this.scale - digits - 1));
    return Decimal.#scaled(quotientOf(sumOf(this.whole, half), tenTo(this.scale - digits)), digits);
  }

  private unitsAt(scale: number): Whole {
    return productOf(this.whole, tenTo(scale - this.scale));
  }
}

/** The digits after the point of a number with few digits and no exponent, or -1 for any other. */
function shortScale(value: Numeric): number {
  if (typeof value !== "number") {
    const { text } = value, point = text.indexOf(".");
    return text.length > DOUBLE_DIGITS || /e/i.test(text) ? -1 : point < 0 ? 0 : text.length - point - 1;
  }
  for (let places = 0; places <= DOUBLE_DIGITS; places++) {
    const units = Math.round(value * POWERS_OF_TEN[places]);
    if (Math.abs(units) >= 1e15) break;
    if (units / POWERS_OF_TEN[places] === value) return places;
  }
  return -1;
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
  return String(number) === text ? number : new Exact(text, number);
}

const SPELLED_NUMBER = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:[eE]([+-]?\d+))?$/;

/** The number that `text` spells, if any. Unlike JSON, this allows `+1`, `007`, `.5` and spaces around. */
export function spelledNumber(text: string): Numeric | undefined {
  const small = smallInteger(text);
  if (small >= 0) return small;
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

/** The value of one to nine digits, or -1 for any other text. */
export function smallInteger(text: string): number {
  if (text.length === 0 || text.length > 9) return -1;
  let value = 0;
  for (let at = 0; at < text.length; at++) {
    const digit = text.charCodeAt(at) - 0x30;
    if (digit >>> 0 > 9) return -1;
    value = value * 10 + digit;
  }
  return value;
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

/** Whether the nearest double prints as the same decimal value. */
export function fitsDouble(value: Numeric): boolean {
  if (typeof value === "number" || (value instanceof Decimal && value.isShort)) return true;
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
