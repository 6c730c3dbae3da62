/** All that a double holds exactly. They are parsed, as `10 ** power` may be off. */
export const POWERS_OF_TEN: Float64Array = Float64Array.from({ length: 23 }, (_, power) => Number(`1e${power}`));

const double = new Float64Array(1), halves = new Int32Array(double.buffer);

/** Splits a double into two of 26 bits, whose products are exact. */
const SPLITTER = 2 ** 27 + 1;
/** Far more than the error of the sums below, in units of the 17th digit. */
const DOUBT = 1e-6;

/**
 * Writes a number as `String` spells it, and gives the end. It takes a third of the time of making that string, and
 * gives -1 where it isn't sure: for very large and very small numbers, and ties. It needs room for 32 bytes.
 */
export function writeDouble(view: DataView, at: number, number: number): number {
  const size = Math.abs(number);
  if (!(size >= 1e-5 && size < 1e15)) return -1;
  if (number < 0) view.setUint8(at++, 0x2d);
  if (size < 1e5 && (size * 1e4 + 0.5 | 0) / 1e4 === size) return writeTenThousandths(view, at, size * 1e4 + 0.5 | 0);
  double[0] = size;
  const exponentBits = halves[1] & 0x7ff00000;
  let shift = 16 - (((exponentBits >> 20) - 1023) * 1233 >> 12);
  if (size * POWERS_OF_TEN[shift] >= 1e17) shift--;

  // The exact product `size * scale` has 17 digits before the point: nine in `upper`, the rest in `lower`.
  const scale = POWERS_OF_TEN[shift], product = size * scale;
  const a = SPLITTER * size - (SPLITTER * size - size), b = SPLITTER * scale - (SPLITTER * scale - scale);
  const error = a * b - product + a * (scale - b) + (size - a) * b + (size - a) * (scale - b);
  let upper = product * 1e-8 | 0;
  const lower = product - upper * 1e8 + error;

  // The fewest digits that stay within half a step of the double.
  halves[0] = 0;
  halves[1] = exponentBits - (53 << 20);
  const reach = double[0] * scale;
  let rest = Math.floor(lower * 0.01 + 0.5) * 100;
  for (let step = 10; Math.abs(lower - rest) > reach - DOUBT; step /= 10) {
    if (Math.abs(lower - rest) < reach + DOUBT) return -1;
    rest = Math.floor(lower / step + 0.5) * step;
    if (Math.abs(lower - rest) > step / 2 - DOUBT) return -1;
  }
  if (rest < 0 || rest >= 1e8) {
    upper += rest < 0 ? -1 : 1;
    rest += rest < 0 ? 1e8 : -1e8;
  }
  if (upper < 1e8 || upper >= 1e9) return -1;
  return placeDigits(view, at, upper, rest | 0, 17 - shift);
}

/** Most numbers that people wrote, such as prices, have no more places than these. */
function writeTenThousandths(view: DataView, at: number, units: number): number {
  const whole = units / 1e4 | 0,
    places = fourDigits(units - whole * 1e4 | 0),
    point = writeSmallInteger(view, at, whole);
  view.setUint8(point, 0x2e);
  view.setInt32(point + 1, places, true);
  return places === 0x30303030 ? point : point + 5 - (Math.clz32(places ^ 0x30303030) >> 3);
}

/** Writes 17 digits with the point after `whole` of them, which may be none or fewer, and drops closing zeros. */
function placeDigits(view: DataView, at: number, upper: number, lower: number, whole: number): number {
  view.setInt32(at, 0x30302e30, true);
  view.setInt32(at + 4, 0x30303030, true);
  const first = whole > 0 ? at + 1 : at + 2 - whole;
  view.setUint8(first, 0x30 + (upper / 1e8 | 0));
  writeEightDigits(view, first + 1, upper % 1e8);
  let end = first + 9;
  if (lower !== 0 || whole > 9) end = writeEightDigits(view, end, lower);
  for (let i = 0; i < whole; i++) view.setUint8(at + i, view.getUint8(at + i + 1));
  if (whole > 0) view.setUint8(at + whole, 0x2e);
  while (view.getUint8(end - 1) === 0x30) end--;
  return view.getUint8(end - 1) === 0x2e ? end - 1 : end;
}

function writeEightDigits(view: DataView, at: number, number: number): number {
  const high = number / 1e4 | 0;
  view.setInt32(at, fourDigits(high), true);
  view.setInt32(at + 4, fourDigits(number - high * 1e4 | 0), true);
  return at + 8;
}

/** Divides by 100 and then both halves by 10, as multiplications. */
function fourDigits(number: number): number {
  const hundreds = number * 5243 >> 19, pairs = hundreds | number - hundreds * 100 << 16;
  const tens = pairs * 103 >> 10 & 0x000f000f;
  return tens | pairs - tens * 10 << 8 | 0x30303030;
}

/** Writes a whole number below 100,000,000 and gives the end. It needs room for 8 bytes. */
export function writeSmallInteger(view: DataView, at: number, number: number): number {
  const high = number / 1e4 | 0, lead = high === 0 ? number : high;
  const length = lead < 100 ? (lead < 10 ? 1 : 2) : lead < 1000 ? 3 : 4;
  view.setInt32(at, fourDigits(lead) >> 8 * (4 - length), true);
  if (high === 0) return at + length;
  view.setInt32(at + length, fourDigits(number - high * 1e4 | 0), true);
  return at + length + 4;
}
