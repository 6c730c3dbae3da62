// A sheet stores a double with 16 or 17 digits, so that 19.9 stands there as `19.899999999999999`. A record gets the
// shortest spelling of that double, as `String(Number(text))` gives it. That call would take most of the time in reading
// a sheet of fractions, so plain ones are respelt here, and it is left with those whose rounding is too close to tell.
import type { ByteWriter } from "../../bytes/bytes.ts";

const MINUS = 0x2d, POINT = 0x2e, ZERO = 0x30;

/** All decimals of so many digits are different doubles, and 17 are enough for every double. */
const SURE_DIGITS = 15, MOST_DIGITS = 17;
/** Smaller numbers are spelt with an exponent. */
const MOST_LEADING_ZEROS = 5;
/** In units of the last digit. The arithmetic below is far more exact. */
const TOO_CLOSE = 1e-6;

const POWERS = Float64Array.from({ length: 23 }, (_, exponent) => Number(`1e${exponent}`));

/** A number without an exponent, as it is spelt in some bytes. One object is used for cell after cell. */
export class PlainNumber {
  #view!: DataView;
  #start = 0;
  #end = 0;
  #places = 0;
  /** How many digits it has from the first that is not zero. */
  #digits = 0;
  /** The first nine of those, and the others, as whole numbers. */
  #high = 0;
  #low = 0;

  /** False means that the bytes are no such number. */
  read(bytes: Uint8Array, view: DataView, start: number, end: number): boolean {
    const first = bytes[start] === MINUS ? start + 1 : start;
    let point = end, digits = 0, high = 0, low = 0;
    for (let at = first; at < end; at++) {
      const digit = bytes[at] - ZERO;
      if (digit >>> 0 > 9) {
        if (bytes[at] !== POINT || point < end) return false;
        point = at;
      } else if (digits >= 9) low = digits++ < MOST_DIGITS ? 10 * low + digit : 0;
      else if ((high = 10 * high + digit) > 0) digits++;
    }
    this.#view = view;
    this.#start = start;
    this.#end = end;
    this.#places = Math.max(end - point - 1, 0);
    this.#digits = digits;
    this.#high = high;
    this.#low = low;
    return point > first && point !== end - 1 && (bytes[first] !== ZERO || point === first + 1) &&
      (point === end || (digits <= MOST_DIGITS && this.#places - digits <= MOST_LEADING_ZEROS));
  }

  /** It may be off by the last bit. It is NaN for a whole number of more digits than a double has. */
  get value(): number {
    if (this.#digits > MOST_DIGITS) return NaN;
    const size = (this.#upper + this.#low) / POWERS[this.#places];
    return this.#view.getUint8(this.#start) === MINUS ? -size : size;
  }

  /**
   * Writes its shortest spelling, or else gives false. A whole number is written as it is, so that an id keeps all the
   * digits that were stored.
   */
  write(out: ByteWriter): boolean {
    const start = out.at, hasFraction = this.#places > 0;
    const change = hasFraction && this.#digits > SURE_DIGITS ? this.#distanceToShortest() : 0;
    if (change !== change) return false;
    out.copyText(this.#view, this.#start, this.#end);
    if (change !== 0 && !addTo(out.bytes, start, out.at, change)) {
      out.at = start;
      return false;
    }
    while (hasFraction && out.bytes[out.at - 1] === ZERO) out.at--;
    if (out.bytes[out.at - 1] === POINT) out.at--;
    return true;
  }

  /** What `#high` stands for among the digits. A double holds it exactly. */
  get #upper(): number {
    return this.#high * POWERS[Math.max(this.#digits - 9, 0)];
  }

  /** What to add to its digits to get those of the shortest spelling, or NaN. All is in units of the last digit. */
  #distanceToShortest(): number {
    const scale = POWERS[this.#places], upper = this.#upper, low = this.#low, rounded = upper + low;
    const guess = rounded / scale, product = guess * scale;
    const remainder = rounded - product - errorOfProduct(guess, scale) + (upper - rounded + low);
    const double = guess + remainder / scale, offset = (double - guess) * scale - remainder;
    const reach = halfGapAround(double) * scale;
    if (!(Math.abs(offset) < reach - TOO_CLOSE)) return NaN;
    for (let step = this.#digits === MOST_DIGITS ? 100 : 10;; step /= 10) {
      const dropped = low % step, nearest = Math.round((dropped + offset) / step) * step;
      const distance = Math.abs(nearest - dropped - offset);
      if (distance > reach + TOO_CLOSE) continue;
      return distance < Math.min(reach, step / 2) - TOO_CLOSE ? nearest - dropped : NaN;
    }
  }
}

/** What rounding takes from `a * b`, by Dekker's method. */
function errorOfProduct(a: number, b: number): number {
  const aHigh = upperHalf(a), aLow = a - aHigh, bHigh = upperHalf(b), bLow = b - bHigh;
  return aHigh * bHigh - a * b + aHigh * bLow + aLow * bHigh + aLow * bLow;
}

function upperHalf(number: number): number {
  const spread = number * (2 ** 27 + 1);
  return spread - (spread - number);
}

const float = new Float64Array(1), bits = new BigUint64Array(float.buffer);

/** Half the distance to the doubles next to a positive one. It is NaN for a power of two, where the two differ. */
function halfGapAround(double: number): number {
  float[0] = double;
  bits[0] &= 0x7ff0_0000_0000_0000n;
  return float[0] === double ? NaN : float[0] * 2 ** -53;
}

/** Adds to the digits of a number in place. False means that it would gain or lose one. */
function addTo(bytes: Uint8Array, start: number, end: number, change: number): boolean {
  const first = bytes[start] === MINUS ? start + 1 : start;
  for (let at = end - 1; at >= first && change !== 0; at--) {
    if (bytes[at] === POINT) continue;
    const sum = bytes[at] - ZERO + change;
    change = Math.floor(sum / 10);
    bytes[at] = ZERO + sum - 10 * change;
  }
  return change === 0 && (bytes[first] !== ZERO || bytes[first + 1] === POINT);
}
