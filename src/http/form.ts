import { addFormField } from "../data/url_encoded.ts";
import type { Fields, Value } from "../data/value.ts";
import { Rejection } from "./rejection.ts";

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

export async function multipartFields(bytes: Uint8Array, contentType: string): Promise<Fields> {
  const body = new Response(bytes as Uint8Array<ArrayBuffer>, { headers: { "content-type": contentType } });
  const form = await body.formData().catch(() => {
    throw new Rejection(400, "the body is not a multipart form with the boundary that its Content-Type names");
  });
  const fields: Fields = new Map();
  for (const [name, part] of form) addFormField(fields, name, typeof part === "string" ? part : await fileFields(part));
  return fields;
}

async function fileFields(file: File): Promise<Fields> {
  return new Map([["name", file.name], ...bytesFields(await file.bytes(), file.type)]);
}

/** How a record holds bytes. */
export function bytesFields(bytes: Uint8Array, type: string): Fields {
  return new Map<string, Value>(Object.entries({ type, size: bytes.length, base64: bytes.toBase64() }));
}
