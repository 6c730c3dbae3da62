// These work on the text stack. A call into JavaScript's own encoders costs more than a cell's loop here.
import { RecordError } from "../../util/errors.ts";
import { PERCENT, percentDecode } from "../../data/url_encoded.ts";
import { isUtf8 } from "../../kernels/search.ts";
import { checkTextLength } from "../convert.ts";
import { checkGrowth, settle, stack } from "../text/stack.ts";
import type { Declaration } from "./built_in.ts";

const ALPHANUMERIC = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
const BASE64 = `${ALPHANUMERIC}+/`, HEX = "0123456789ABCDEF", PAD = 0x3d;

/** By byte, one more than its place in an alphabet, or 0. */
function placesIn(...alphabets: string[]): Uint8Array {
  const places = new Uint8Array(256);
  for (const letters of alphabets) for (let i = 0; i < letters.length; i++) places[letters.charCodeAt(i)] = i + 1;
  return places;
}

const BASE64_PLACES = placesIn(BASE64, `${ALPHANUMERIC}-_`), UNRESERVED = placesIn(`${ALPHANUMERIC}-._~`);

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
  const { bytes, at: end } = stack;
  let to = text, bits = 0, bitCount = 0, isPadded = false;
  for (let at = text; at < end; at++) {
    const byte = bytes[at], place = BASE64_PLACES[byte];
    if (place > 0 && !isPadded) {
      bits = bits << 6 | place - 1;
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
  const { bytes } = stack;
  let to = end;
  for (let at = text; at < end; at++) {
    const byte = bytes[at];
    if (UNRESERVED[byte]) bytes[to++] = byte;
    else {
      bytes[to++] = PERCENT;
      bytes[to++] = HEX.charCodeAt(byte >> 4);
      bytes[to++] = HEX.charCodeAt(byte & 15);
    }
  }
  return checkGrowth(settle(text, end, to));
}

/** Makes decoded bytes the last text of the stack. */
function decoded(start: number, end: number): number {
  if (!isUtf8(stack.bytes, start, end)) throw new RecordError("the decoded bytes are not text in UTF-8");
  return settle(start, start, end);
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
