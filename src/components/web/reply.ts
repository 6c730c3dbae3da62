import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { RecordError, SoharaError } from "../../util/errors.ts";
import { parseJson } from "../../data/json_read.ts";
import { MAX_RECORD_BYTES } from "../../util/limits.ts";
import { type Checked, opt } from "../../contracts/options.ts";
import type { Reject } from "../../contracts/source.ts";
import type { Value } from "../../data/value.ts";
import { asUtf8 } from "../../formats/blocks/byte_input.ts";
import type { Note } from "../../formats/blocks/decoder.ts";
import { readBytes } from "../../formats/blocks/pieces.ts";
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
import { textChunks } from "./unpacking.ts";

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

/** A reply as one value: a JSON document, the list of its rows or lines, or its text. An empty one is `null`. */
export async function readWhole(exchange: Exchange, options: ReplyOptions): Promise<{ value: Value; size: number }> {
  if (!exchange.response.ok) return await exchange.readStart().then(() => ({ value: null, size: 0 }));
  const form = formOf(exchange, options);
  let joined;
  try {
    joined = await readUpTo(options.max_size, await textChunks(() => exchange.read(), form));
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
    return { value: await valueOf(joined, format, options, note), size: joined.length };
  } catch (error) {
    if (!(error instanceof SoharaError) || isBinary(format)) throw unreadable(exchange, error);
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
  const { records, bad } = await rowsOf(bytes, format, options, note);
  if (bad) throw new SoharaError(`line ${bad.provenance.line}: ${bad.error.message}`);
  return records;
}

/** A workbook's XML is several times as large as its records are as JSON. */
const MOST_GROWTH = 8;

/** The records, or else the first bad one. */
async function rowsOf(
  bytes: Uint8Array,
  format: string,
  options: ReplyOptions,
  note: Note,
): Promise<{ records: Value[]; bad?: Reject }> {
  const origin = { source: "", position: 0, timestamp: 0, file: "the reply" }, parts: Value[][] = [];
  const reading = { name: "it", format, options, origin, note, maxBytes: MOST_GROWTH * options.max_size };
  for await (const { batch, rejects: [bad] = [] } of readBytes(bytes, reading)) {
    if (bad) return { records: [], bad };
    parts.push(batch.records());
  }
  return { records: parts.length === 1 ? parts[0] : parts.flat() };
}
