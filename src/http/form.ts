import { decodeText } from "../bytes/bytes.ts";
import { isDigit } from "../data/json_read.ts";
import type { Fields, Value } from "../data/value.ts";
import { Rejection } from "./rejection.ts";

const SPACE = 0x20, AMPERSAND = 0x26, PERCENT = 0x25, PLUS = 0x2b;
export const EQUALS = 0x3d;

/** Gives the text of bytes, or throws a `Rejection`. */
export type Decode = (bytes: Uint8Array) => string;

export const decodeUtf8 = decoderOf("utf-8");

export function decoderOf(charset: string): Decode {
  let decoder: TextDecoder;
  try {
    decoder = new TextDecoder(charset, { fatal: true });
  } catch {
    throw new Rejection(415, `the charset "${charset}" is not known; send UTF-8`);
  }
  return (bytes) => {
    try {
      return decoder.decode(bytes);
    } catch {
      throw notText(charset);
    }
  };
}

export function notText(charset: string): Rejection {
  return new Rejection(400, `the request is not valid ${charset}; name its charset in the Content-Type`);
}

/**
 * The fields of `a=1&b=2`, whose bytes it overwrites. `URLSearchParams` knows only UTF-8, and would silently replace
 * what is not.
 */
export function urlEncodedFields(bytes: Uint8Array, decode: Decode): Fields {
  const fields: Fields = new Map();
  let at = 0;
  const textUpTo = (stop: number) => {
    const start = at;
    let end = at, bits = 0;
    for (; at < bytes.length && bytes[at] !== AMPERSAND && bytes[at] !== stop; at++) {
      const escaped = bytes[at] === PERCENT ? hexDigit(bytes[at + 1]) << 4 | hexDigit(bytes[at + 2]) : -1;
      bits |= bytes[end++] = escaped >= 0 ? escaped : bytes[at] === PLUS ? SPACE : bytes[at];
      if (escaped >= 0) at += 2;
    }
    return bits < 0x80 ? decodeText(bytes, start, end) : decode(bytes.subarray(start, end));
  };
  for (; at < bytes.length; at++) {
    if (bytes[at] === AMPERSAND) continue;
    const name = textUpTo(EQUALS);
    if (bytes[at] === EQUALS) at++;
    add(fields, name, textUpTo(AMPERSAND));
  }
  return fields;
}

function hexDigit(byte = 0): number {
  const letter = byte | 0x20;
  return isDigit(byte) ? byte - 0x30 : letter >= 0x61 && letter <= 0x66 ? letter - 0x57 : -1;
}

export async function multipartFields(bytes: Uint8Array, contentType: string): Promise<Fields> {
  const body = new Response(bytes as Uint8Array<ArrayBuffer>, { headers: { "content-type": contentType } });
  const form = await body.formData().catch(() => {
    throw new Rejection(400, "the body is not a multipart form with the boundary that its Content-Type names");
  });
  const fields: Fields = new Map();
  for (const [name, part] of form) add(fields, name, typeof part === "string" ? part : await fileFields(part));
  return fields;
}

async function fileFields(file: File): Promise<Fields> {
  const { name, type, size } = file, base64 = (await file.bytes()).toBase64();
  return new Map<string, Value>(Object.entries({ name, type, size, base64 }));
}

/** A name that repeats gets an array. */
function add(fields: Fields, name: string, value: Value): void {
  const earlier = fields.get(name);
  if (Array.isArray(earlier)) earlier.push(value);
  else fields.set(name, earlier === undefined ? value : [earlier, value]);
}
