import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";

export { getBOMEncoding };

const LONGEST_MARK = 3;

/** A decoder gives U+FFFD for a fault. These encodings can also spell it, so a fault in them can't be kept. */
const UNICODE = /^utf-|^gb18030$/;

/**
 * Turns text into UTF-8 from the encoding that its byte order mark names, or else from `encoding`. Bytes that mean
 * nothing end the stream, or with `keepsFaults` become bytes that are not UTF-8, so that a reader fails just their record.
 */
export function transcoder(encoding: string, keepsFaults: boolean): TransformStream<Uint8Array, Uint8Array> {
  let opening: Uint8Array = new Uint8Array(), decoder: TextDecoder | undefined;
  const convert = (bytes: Uint8Array, stream: boolean): Uint8Array => {
    if (!decoder) {
      const joined = new Uint8Array(opening.length + bytes.length);
      joined.set(opening);
      joined.set(bytes, opening.length);
      bytes = opening = joined;
      if (stream && opening.length < LONGEST_MARK) return new Uint8Array();
      const label = getBOMEncoding(opening) ?? encoding;
      decoder = new TextDecoder(label, { fatal: !keepsFaults || UNICODE.test(label) });
    }
    const text = decoder.decode(bytes, { stream });
    return decoder.fatal ? utf8.encode(text) : withFaults(text);
  };
  return new TransformStream({
    transform: (bytes, controller) => controller.enqueue(convert(bytes, true)),
    flush: (controller) => controller.enqueue(convert(new Uint8Array(), false)),
  });
}

const utf8 = new TextEncoder();

/** Encodes each U+FFFD as a sequence that is cut short, which a lenient decoder shows as U+FFFD again. */
function withFaults(text: string): Uint8Array {
  const bytes = utf8.encode(text);
  if (!text.includes("\ufffd")) return bytes;
  for (let at = 0; at < bytes.length; at++) {
    if (bytes[at] === 0xef && bytes[at + 1] === 0xbf && bytes[at + 2] === 0xbd) bytes[at] = 0xf0;
  }
  return bytes;
}
