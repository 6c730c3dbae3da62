import type { ByteRange, FileInfo } from "../../contracts/storage.ts";

/** The answer to one `GET`, as an `Exchange` is. */
export interface Reply {
  readonly response: Pick<Response, "status" | "headers">;
  /** The next bytes of the body, as they were sent, or `undefined` at its end. See `Exchange.read`. */
  read(isFleeting?: boolean): Promise<Uint8Array | undefined>;
  close(): void;
}

/**
 * Makes one `GET` for a file with these headers, and gives a reply of the status 200, 206 or 416. Anything else is an
 * error, and one that `Retries` lets pass is tried again. `signal` aborts when the file is closed.
 */
export type Get = (headers: Record<string, string>, signal: AbortSignal) => Promise<Reply>;

/** What a reply says of the whole file, and which of its bytes it holds. */
export interface Extent extends Pick<FileInfo, "modifiedAt" | "version" | "contentType"> {
  size?: number;
  /** In lower case, unless it is `identity`. */
  contentEncoding?: string;
  /** Left out if the server ignored the `Range`, and sends the whole file. */
  range?: ByteRange;
}

export function extentOf({ response: { status, headers } }: Reply): Extent {
  const contentEncoding = headers.get("content-encoding")?.toLowerCase().replace(/^identity$/, "") || undefined;
  const facts = {
    version: headers.get("etag")?.replace(/^W\//, ""),
    modifiedAt: Date.parse(headers.get("last-modified") ?? "") || undefined,
    contentType: headers.get("content-type")?.toLowerCase(),
    contentEncoding,
  };
  if (status !== 206 && status !== 416) return { ...facts, size: numberOf(headers.get("content-length")) };
  const [, first, last, size] = /^bytes[ =](?:(\d+)-(\d+)|\*)\/(\d+|\*)$/i.exec(headers.get("content-range") ?? "") ??
    [];
  if (status === 416) return { ...facts, size: numberOf(size), range: { start: 0, end: 0 } };
  return { ...facts, size: numberOf(size), range: { start: Number(first), end: Number(last) + 1 } };
}

/** Compares what both say. An `ETag` outranks the time, which may differ among the machines behind one address. */
export function isSameFile(a: Extent, b: Extent): boolean {
  const agree = <T>(x?: T, y?: T) => x === undefined || y === undefined || x === y;
  return agree(a.size, b.size) && a.contentEncoding === b.contentEncoding &&
    (a.version && b.version ? a.version === b.version : agree(a.modifiedAt, b.modifiedAt));
}

function numberOf(text: string | null | undefined): number | undefined {
  return /^\d+$/.test(text ?? "") ? Number(text) : undefined;
}
