import { SoharaError } from "../core/errors.ts";

const REPLACEMENT = "\ufffd";

/** A decoder gives U+FFFD for a fault. These encodings can also spell it, and then it is a character like any other. */
const SPELLINGS: Record<string, number[] | undefined> = {
  "utf-16le": [0xfd, 0xff],
  "utf-16be": [0xff, 0xfd],
  "gb18030": [0x84, 0x31, 0xa4, 0x37],
  "gbk": [0x84, 0x31, 0xa4, 0x37],
};

/**
 * Turns text in `encoding` into UTF-8. Bytes that mean nothing in it end the stream, or with `keepsFaults` become bytes
 * that are not UTF-8, so that a reader fails just their record. `name` is for messages.
 */
export function transcoder(
  name: string,
  encoding: string,
  keepsFaults: boolean,
): TransformStream<Uint8Array, Uint8Array> {
  const decoder = new TextDecoder(encoding, { fatal: !keepsFaults }), spelling = SPELLINGS[decoder.encoding] ?? [];
  const decode = (bytes: Uint8Array) => decoder.decode(bytes, { stream: true });
  let opening = "", before: number[] = [];
  return new TransformStream({
    transform(bytes, controller) {
      if (opening.length < 3) {
        checkMark(opening += String.fromCharCode(...bytes.subarray(0, 3)), decoder.encoding, name);
      }
      let from = 0;
      // Only if the last byte of a spelling is what makes a U+FFFD come out did the spelling begin at a character.
      for (let at = -1; spelling.length > 0 && (at = bytes.indexOf(spelling.at(-1)!, at + 1)) >= 0;) {
        const byteAt = (offset: number) => offset < 0 ? before.at(offset) : bytes[offset];
        if (!spelling.every((byte, i) => byteAt(at + 1 - spelling.length + i) === byte)) continue;
        controller.enqueue(withFaults(decode(bytes.subarray(from, at))));
        const text = decode(bytes.subarray(at, from = at + 1));
        controller.enqueue(withFaults(text.replace(/\ufffd$/, "")));
        if (text.endsWith(REPLACEMENT)) controller.enqueue(utf8.encode(REPLACEMENT));
      }
      controller.enqueue(withFaults(decode(bytes.subarray(from))));
      before = [...before, ...bytes.subarray(-3)].slice(-3);
    },
    flush: (controller) => controller.enqueue(withFaults(decoder.decode())),
  });
}

const BYTE_ORDER_MARKS = { "utf-8": "\xef\xbb\xbf", "utf-16le": "\xff\xfe", "utf-16be": "\xfe\xff" };

/** Nearly any bytes are valid in these encodings, so the wrong one would give nonsense and no error. */
function checkMark(opening: string, encoding: string, name: string): void {
  const [marked] = Object.entries(BYTE_ORDER_MARKS).find(([, mark]) => opening.startsWith(mark)) ?? [encoding];
  if (marked !== encoding) {
    throw new SoharaError(`${name} is marked as ${marked}, not ${encoding}; set \`encoding: ${marked}\``);
  }
}

const utf8 = new TextEncoder();

/** Encodes each U+FFFD as a sequence that is cut short, which a lenient decoder shows as U+FFFD again. */
function withFaults(text: string): Uint8Array {
  const bytes = utf8.encode(text);
  if (!text.includes(REPLACEMENT)) return bytes;
  for (let at = 0; at < bytes.length; at++) {
    if (bytes[at] === 0xef && bytes[at + 1] === 0xbf && bytes[at + 2] === 0xbd) bytes[at] = 0xf0;
  }
  return bytes;
}
