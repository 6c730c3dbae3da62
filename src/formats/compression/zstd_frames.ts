const FRAME = 0xfd2fb528, SKIPPABLE = 0x184d2a5;

/** Walks one frame (RFC 8878). It yields how many bytes come next, and gets the first four of them as a number. */
function* frame(): Generator<number, void, number> {
  const magic = yield 4;
  if (magic >>> 4 === SKIPPABLE) return void (yield yield 4);
  if (magic !== FRAME) throw new Error("a frame does not begin as it should");
  const flags = yield 1, isOneSegment = flags >> 5 & 1;
  yield 1 - isOneSegment + [0, 1, 2, 4][flags & 3] + [isOneSegment, 2, 4, 8][flags >> 6];
  for (let header = 0; (header & 1) === 0;) {
    header = yield 3;
    yield (header >> 1 & 3) === 1 ? 1 : header >> 3;
  }
  if (flags & 4) yield 4;
}

/**
 * Cuts chunks where frames end, and fails on input that ends inside one. `node:zlib` silently drops what
 * follows a frame in the same chunk, and takes a cut frame for a whole one.
 */
export function zstdFrames(): TransformStream<Uint8Array, Uint8Array> {
  let walk: ReturnType<typeof frame> | undefined, wanted = 0, had = 0, number = 0;
  return new TransformStream({
    transform(chunk, controller) {
      let start = 0;
      for (let at = 0; at < chunk.length || (walk && had === wanted);) {
        if (!walk) wanted = (walk = frame()).next().value!;
        const count = Math.min(wanted - had, chunk.length - at);
        for (let i = 0; i < count && had + i < 4; i++) number += chunk[at + i] * 256 ** (had + i);
        at += count;
        if ((had += count) < wanted) break;
        const step = walk.next(number);
        wanted = step.value ?? 0;
        had = number = 0;
        if (!step.done) continue;
        controller.enqueue(chunk.subarray(start, start = at));
        walk = undefined;
      }
      if (start < chunk.length) controller.enqueue(chunk.subarray(start));
    },
    flush() {
      if (walk) throw new Error("unexpected end of file");
    },
  });
}

/** The same for bytes that are all at hand. */
export function* framesIn(bytes: Uint8Array): Generator<Uint8Array> {
  for (let start = 0, at = 0; start < bytes.length; start = at) {
    const walk = frame();
    for (let step = walk.next(); !step.done;) {
      const part = bytes.subarray(at, at += step.value);
      if (at > bytes.length) throw new Error("unexpected end of file");
      step = walk.next(part.subarray(0, 4).reduceRight((number, byte) => 256 * number + byte, 0));
    }
    yield bytes.subarray(start, at);
  }
}
