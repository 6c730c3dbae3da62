import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { RecordError, SoharaError } from "../../util/errors.ts";
import { parseJson } from "../../data/json_read.ts";
import { MAX_RECORD_BYTES } from "../../util/limits.ts";
import { type Checked, opt } from "../../contracts/options.ts";
import type { Reject } from "../../contracts/source.ts";
import type { ByteInput } from "../../contracts/storage.ts";
import type { Value } from "../../data/value.ts";
import { asUtf8 } from "../../formats/blocks/byte_input.ts";
import type { Note } from "../../formats/blocks/decoder.ts";
import { transcoded, unpacked } from "../../formats/blocks/packing.ts";
import { readArchiveBytes, readBytes } from "../../formats/blocks/pieces.ts";
import { type Compression, readOptions } from "../../formats/options.ts";
import { isUtf8 } from "../../kernels/search.ts";
import { type Exchange, readUpTo } from "../../http/exchange.ts";
import {
  describeName,
  formatOf,
  formatOfMediaType,
  formatOfOptions,
  isBinary,
  namesOf,
  READABLE_FORMATS,
} from "../../formats/mod.ts";
import { declaredEncodingOf, formatOfContents, formatOfSignature } from "../../formats/sniff.ts";
import { ChunkedInput } from "../../storage/chunked_input.ts";
import { chunksOf } from "../../storage/streams.ts";

export const replyOptions = {
  format: opt.choice(
    namesOf(READABLE_FORMATS),
    "By default the reply's `Content-Type` tells, or else the URL's extension.",
  )
    .optional(),
  max_size: opt.size("The most that a reply may take where it is read whole.").default(
    `${MAX_RECORD_BYTES / 2 ** 20}MiB`,
  ),
  ...readOptions,
};

export type ReplyOptions = Checked<typeof replyOptions>;

const NAME = "the reply";
/** Most replies are small. */
const CHUNK_BYTES = 2 ** 14;

interface Form {
  format?: string;
  /** Unless it is `none`, the first bytes tell. */
  compression?: Compression;
  encoding: string;
  /** The reply or an option names the encoding, so what the text says of its own does not count. */
  hasCharset: boolean;
}

/** The format of a reply: from the options, or else its `Content-Type`, or else its URL. */
export function formOf(exchange: Exchange, options: ReplyOptions): Form {
  const type = exchange.response.headers.get("content-type")?.toLowerCase() ?? "";
  const typed = formatOfMediaType(type);
  // A JSON or HTML reply may describe the file that the URL names, so the URL's extension does not count then.
  const named = typed === "json" || type.startsWith("text/html")
    ? undefined
    : describeName(exchange.url.pathname, READABLE_FORMATS);
  const format = formatOfOptions(options) ?? typed ?? named?.format;
  // Some servers name a charset whatever they send.
  const charset = isBinary(format) ? undefined : options.encoding ?? /charset="?([\w:.-]+)/.exec(type)?.[1];
  return {
    format,
    compression: options.compression,
    encoding: charset === undefined || charset === "utf-8" ? "utf-8" : encodingOf(charset, exchange),
    hasCharset: charset !== undefined,
  };
}

function encodingOf(charset: string, exchange: Exchange): string {
  try {
    return new TextDecoder(charset).encoding;
  } catch {
    throw exchange.error(`answered in the unknown charset "${charset}"; set \`encoding\``);
  }
}

/** The body, unpacked and, if it is text, in UTF-8. `read` gives its next bytes, or `undefined` at its end. */
export async function openBody(
  read: () => Promise<Uint8Array | undefined>,
  { format, compression, encoding }: Form,
): Promise<{ input: ByteInput; isArchive: boolean }> {
  // The exchange may have undone the compression that an option names.
  const wanted = { name: NAME, format, encoding, compression: compression === "none" ? compression : undefined };
  const opened = await unpacked(new ChunkedInput(read), wanted);
  return { input: await transcoded(opened, wanted), isArchive: opened.zip === "archive" };
}

/** A reply as one value: a JSON document, the list of its rows or lines, or its text. An empty one is `null`. */
export async function readWhole(exchange: Exchange, options: ReplyOptions): Promise<{ value: Value; size: number }> {
  if (!exchange.response.ok) return await exchange.readStart().then(() => ({ value: null, size: 0 }));
  const form = formOf(exchange, options);
  let joined, body;
  try {
    body = await openBody(() => exchange.read(), form);
    const chunks = chunksOf(body.input, CHUNK_BYTES);
    joined = await readUpTo(options.max_size, async () => (await chunks.next()).value?.slice());
    if (!joined) throw new SoharaError(`it is larger than the \`max_size\` of ${options.max_size} bytes`);
    const marked = getBOMEncoding(joined) ??
      (form.hasCharset ? undefined : declaredEncodingOf(joined, form.format ?? formatOfSignature(joined)));
    if (marked === "utf-8") joined = joined.subarray(3);
    else if (marked) {
      joined = await new Response(await asUtf8(ReadableStream.from([joined]), "it", "none", marked)).bytes();
    }
  } catch (error) {
    throw unreadable(exchange, error);
  }
  const note = (message: string) => exchange.link.context.log("info", message);
  const found = form.format ?? formatOfSignature(joined);
  const format = formatOfOptions(options) ?? (found && formatOf(found).isOptIn ? undefined : found);
  try {
    const value =
      await (body.isArchive ? recordsOf(joined, undefined, options, note) : valueOf(joined, format, options, note));
    return { value, size: joined.length };
  } catch (error) {
    if (!(error instanceof SoharaError) || isBinary(format) || body.isArchive) throw unreadable(exchange, error);
    const start = exchange.excerpt(new TextDecoder().decode(joined));
    throw unreadable(exchange, new SoharaError(`${error.message}. It begins: ${start}`));
  }
}

/** Adds the call to an error about the contents of its reply. */
export function unreadable(exchange: Exchange, error: unknown): unknown {
  if (!(error instanceof SoharaError) || error instanceof RecordError) return error;
  return exchange.error(`gave a reply that can't be read: ${error.message}`);
}

async function valueOf(
  bytes: Uint8Array,
  format: string | undefined,
  options: ReplyOptions,
  note: Note,
): Promise<Value> {
  const guess = formatOfContents(bytes);
  if (guess === undefined) return null;
  if (!isBinary(format) && !isUtf8(bytes, 0, bytes.length)) throw new SoharaError("it is not UTF-8; set `encoding`");
  if (format === "json" || (!format && guess === "json")) {
    try {
      return parseJson(bytes);
    } catch (error) {
      // Many servers label JSON Lines as JSON.
      const { records, bad } = await rowsOf(bytes, "jsonl", options, note);
      if (!bad) return records;
      if (format) throw error;
    }
  }
  if (!format) return new TextDecoder().decode(bytes);
  return await recordsOf(bytes, format, options, note);
}

async function recordsOf(...reading: Parameters<typeof rowsOf>): Promise<Value[]> {
  const { records, bad } = await rowsOf(...reading);
  if (!bad) return records;
  const { file, line } = bad.provenance;
  throw new SoharaError(`${file === NAME ? "line " : `${file}:`}${line}: ${bad.error.message}`);
}

/** A workbook's XML is several times as large as its records are as JSON. */
const MOST_GROWTH = 8;

/** The records, or else the first bad one. Without a `format`, the bytes are a zip archive. */
async function rowsOf(
  bytes: Uint8Array,
  format: string | undefined,
  options: ReplyOptions,
  note: Note,
): Promise<{ records: Value[]; bad?: Reject }> {
  const origin = { source: "", position: 0, timestamp: 0, file: NAME }, parts: Value[][] = [];
  const reading = { name: "it", options, origin, note, maxBytes: MOST_GROWTH * options.max_size };
  const pieces = format
    ? readBytes(bytes, { ...reading, format })
    : readArchiveBytes(bytes, { ...reading, format: formatOfOptions(options) });
  for await (const { batch, rejects: [bad] = [] } of pieces) {
    if (bad) return { records: [], bad };
    parts.push(batch.records());
  }
  return { records: parts.length === 1 ? parts[0] : parts.flat() };
}
