import { Buffer } from "node:buffer";
import type { Fields, Value } from "../../core/value.ts";
import { Rejection } from "./replies.ts";

/** Gives the text of bytes, or throws a `Rejection`. */
export type Decode = (bytes: Uint8Array) => string;

export function decoderOf(charset = "utf-8"): Decode {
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
 * The fields of `a=1&b=2`, given with one character for each byte. `URLSearchParams` knows only UTF-8, and would
 * silently replace what is not.
 */
export function urlEncodedFields(bytes: string, decode: Decode): Fields {
  const byteOf = (_: string, hex: string) => String.fromCharCode(parseInt(hex, 16));
  const textOf = (part: string) =>
    /[%+\x80-\xff]/.test(part)
      ? decode(Buffer.from(part.replaceAll("+", " ").replace(/%([0-9a-f]{2})/gi, byteOf), "latin1"))
      : part;
  const fields: Fields = new Map();
  for (const pair of bytes.split("&").filter(Boolean)) {
    const [name] = pair.split("=", 1);
    add(fields, textOf(name), textOf(pair.slice(name.length + 1)));
  }
  return fields;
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
