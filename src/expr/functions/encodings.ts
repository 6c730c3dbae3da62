// These work on the text stack. A call into JavaScript's own encoders costs more than a cell's loop here.
import { RecordError } from "../../util/errors.ts";
import { PERCENT, percentDecode } from "../../data/url_encoded.ts";
import { isUtf8 } from "../../kernels/search.ts";
import { checkTextLength } from "../convert.ts";
import { checkGrowth, settle, stack } from "../text/stack.ts";
import { isAscii } from "../text/utf8.ts";
import type { Declaration } from "./built_in.ts";

const ALPHANUMERIC = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
const BASE64 = `${ALPHANUMERIC}+/`, PAD = 0x3d;

/** Made when first needed, as every run loads this file. */
let base64Places: Int8Array | undefined, urlSpellings: Int32Array | undefined;

/** By byte, its place in either alphabet of base64, or -1. */
function makeBase64Places(): Int8Array {
  const placeOf = (letter: string) => Math.max(BASE64.indexOf(letter), `${ALPHANUMERIC}-_`.indexOf(letter));
  return Int8Array.from({ length: 256 }, (_, byte) => placeOf(String.fromCharCode(byte)));
}

/** By byte, a word with the one or three bytes that spell it, and their number in its highest byte. */
function makeUrlSpellings(): Int32Array {
  return Int32Array.from({ length: 256 }, (_, byte) => {
    if (`${ALPHANUMERIC}-._~`.includes(String.fromCharCode(byte))) return 1 << 24 | byte;
    const digits = byte.toString(16).toUpperCase().padStart(2, "0");
    return 3 << 24 | digits.charCodeAt(1) << 16 | digits.charCodeAt(0) << 8 | PERCENT;
  });
}

function base64Encode(text: number): number {
  const end = stack.at, length = 4 * Math.ceil((end - text) / 3);
  checkTextLength(length);
  stack.reserve(length);
  const { bytes, view } = stack;
  // The last group is filled up with zeros. Going backwards, no digits overwrite bytes that are still to be read.
  view.setUint16(end, 0);
  for (let group = (length >> 2) - 1; group >= 0; group--) {
    const bits = view.getInt32(text + 3 * group) >>> 8;
    const digits = BASE64.charCodeAt(bits >> 18) << 24 | BASE64.charCodeAt(bits >> 12 & 63) << 16 |
      BASE64.charCodeAt(bits >> 6 & 63) << 8 | BASE64.charCodeAt(bits & 63);
    view.setInt32(text + 4 * group, digits);
  }
  stack.at = text + length;
  for (let missing = 3 * (length >> 2) - (end - text); missing > 0; missing--) bytes[stack.at - missing] = PAD;
  return text;
}

function base64Decode(text: number): number {
  const { bytes, view, at: end } = stack, places = base64Places ??= makeBase64Places();
  let at = text, to = text;
  for (; at + 4 <= end; at += 4, to += 3) {
    const group = places[bytes[at]] << 18 | places[bytes[at + 1]] << 12 | places[bytes[at + 2]] << 6 |
      places[bytes[at + 3]];
    if (group < 0) break;
    view.setInt32(to, group << 8);
  }
  // The rest begins with a group that is short, or has padding or white space.
  let bits = 0, bitCount = 0, isPadded = false;
  for (; at < end; at++) {
    const byte = bytes[at], place = places[byte];
    if (place >= 0 && !isPadded) {
      bits = bits << 6 | place;
      if ((bitCount += 6) >= 8) bytes[to++] = bits >> (bitCount -= 8);
    } else if (byte === PAD) isPadded = true;
    else if (byte > 0x20) throw new RecordError(`the text is not base64 from its character ${at - text + 1} on`);
  }
  if (bitCount === 6) throw new RecordError("the text is not base64, as it ends in the middle of a byte");
  return decoded(text, to);
}

function urlEncode(text: number): number {
  const end = stack.at;
  stack.reserve(3 * (end - text));
  const { bytes, view } = stack, spellings = urlSpellings ??= makeUrlSpellings();
  let to = end;
  for (let at = text; at < end; at++) {
    const spelling = spellings[bytes[at]];
    view.setInt32(to, spelling, true);
    to += spelling >> 24;
  }
  return checkGrowth(settle(text, end, to));
}

/** Makes decoded bytes the last text of the stack. */
function decoded(start: number, end: number): number {
  stack.at = end;
  if (isAscii(start) || isUtf8(stack.bytes, start, end)) return start;
  throw new RecordError("the decoded bytes are not text in UTF-8");
}

const ONE_TEXT = { stacked: [0], givesStacked: true };

export const encodings: Declaration[] = [
  {
    signature: "base64_encode(text)",
    summary: "The text's UTF-8 in base64.",
    isMeantAsText: true,
    ...ONE_TEXT,
    call: base64Encode,
  },
  {
    signature: "base64_decode(text)",
    summary: "The text that base64 spells, in either alphabet, with or without padding and line breaks.",
    ...ONE_TEXT,
    call: base64Decode,
  },
  {
    signature: "url_encode(text)",
    summary: "The text as a part of a URL. All but ASCII letters, digits and `-._~` is escaped.",
    isMeantAsText: true,
    ...ONE_TEXT,
    call: urlEncode,
  },
  {
    signature: "url_decode(text)",
    summary: "The text without a URL's escapes. As in a query, `+` is a space.",
    ...ONE_TEXT,
    call: (text: number) => decoded(text, percentDecode(stack.bytes, text, stack.at)),
  },
];
