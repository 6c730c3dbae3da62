// `fetch` silently ends a body after its first gzip member, so it is kept from decoding any, and that is done here.

/** Only a request whose first `Accept-Encoding` is exactly this gets its reply's body from `fetch` as it was sent. */
export const IDENTITY = "identity";

/** Some servers call either form of Deflate `deflate`, so it is not asked for. */
const ASKED_FOR = ["gzip", "br"] as const;

export type ContentEncoding = typeof ASKED_FOR[number] | "deflate";

/** The lines of `Accept-Encoding` for a request that asks for `wanted`. A server reads them as one list. */
export function acceptEncoding(wanted: string = ASKED_FOR.join(", ")): [name: string, value: string][] {
  return Array.from(new Set([IDENTITY, wanted]), (value) => ["accept-encoding", value]);
}

/** The body without its `Content-Encoding`, if that is one which requests ask for. */
export function decodedBody({ body, headers }: Response): ReadableStream<Uint8Array> | null {
  const encoding = ASKED_FOR.find((name) => name === headers.get("content-encoding")?.toLowerCase());
  return body && encoding ? ReadableStream.from(decodedChunks(body, encoding)) : body;
}

/** It throws if the bytes are damaged or cut short. */
export async function* decodedChunks(
  encoded: AsyncIterable<Uint8Array>,
  encoding: ContentEncoding,
): AsyncGenerator<Uint8Array, undefined> {
  const rest = encoded[Symbol.asyncIterator](), first = await rest.next();
  // Some servers name an encoding for an empty body.
  if (first.done) return;
  const chunks = async function* () {
    yield first.value as BufferSource;
    yield* { [Symbol.asyncIterator]: () => rest } as AsyncIterable<BufferSource>;
  }();
  // Node's decoder takes cut Brotli for whole. The web's takes cut Deflate for whole, and fails on a second member.
  yield* encoding === "br"
    ? ReadableStream.from(chunks).pipeThrough(new DecompressionStream("brotli"))
    : (await import("node:stream")).pipeline(chunks, (await import("node:zlib")).createUnzip(), () => {});
}
