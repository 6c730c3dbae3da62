const lenient = new TextDecoder(), strict = new TextDecoder("utf-8", { fatal: true });

/** Strings of this size stay in the processor's cache and die young. */
const slice = new Uint8Array(16 * 1024);

/** The strict decoder takes three times as long as the lenient one, so it judges only where that one saw a fault. */
export function isUtf8(bytes: Uint8Array, start: number, end: number): boolean {
  for (let from = start, to; from < end; from = to) {
    to = Math.min(from + slice.length - 3, end);
    for (let extra = 0; extra < 3 && to < end && (bytes[to] & 0xc0) === 0x80; extra++) to++;
    // A decoder would copy shared memory into a new buffer each time.
    slice.set(bytes.subarray(from, to));
    const text = slice.subarray(0, to - from);
    try {
      if (lenient.decode(text).includes("\ufffd")) strict.decode(text);
    } catch {
      return false;
    }
  }
  return true;
}
