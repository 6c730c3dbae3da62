import { heap } from "../../bytes/arena.ts";
import { ByteWriter, decodeText } from "../../bytes/bytes.ts";
import { type Backing, Batch } from "../../data/batch.ts";
import { JsonReader, JsonSyntaxError } from "../../data/json_read.ts";
import type { Value } from "../../data/value.ts";
import { chunkOf, decodeAll, type Note } from "../../formats/blocks/decoder.ts";
import { packingOf, transcoded, unpacked } from "../../formats/blocks/packing.ts";
import { inputOf, readBytes } from "../../formats/blocks/pieces.ts";
import { CR, LF, type Reader, type Scan, SPACE } from "../../formats/format.ts";
import { scanLines } from "../../formats/json/reader.ts";
import { CLOSE_ARRAY, CLOSE_OBJECT, OPEN_OBJECT } from "../../formats/json/syntax.ts";
import { formatOf, formatOfOptions, isBinary, readerOf } from "../../formats/mod.ts";
import type { ReadOptions } from "../../formats/options.ts";
import { hasBom } from "../../formats/sniff.ts";
import { bytesFields } from "../../http/form.ts";
import { isUtf8 } from "../../kernels/search.ts";
import { chunksOf } from "../../storage/streams.ts";
import { messageOf, RecordError } from "../../util/errors.ts";
import { MAX_RECORD_BYTES } from "../../util/limits.ts";
import type { MessageReadOptions } from "./options.ts";
import { withoutSchemaId } from "./schema_registry.ts";

export type Body = Uint8Array | null;

/** The records of some messages. A message that failed has none. */
export interface BodyRecords {
  backing: Omit<Backing, "lineage" | "arena">;
  /** The index of each row's message. It is left out where each message has one row. */
  messageOf?: ArrayLike<number>;
  failures: Map<number, RecordError>;
}

const NAME = "the body";
const ORIGIN = { source: "", file: NAME, position: 0, timestamp: 0 };
/** Once the bodies of one batch have come to so much, each further one may grow only as ordinary data does. */
const UNPACKED_FREELY = 2 * MAX_RECORD_BYTES, MOST_GROWTH = 32;
const EMPTY_RECORD = Uint8Array.of(OPEN_OBJECT, CLOSE_OBJECT);

/** Reads the bodies of messages. Each is read whole or not at all, and no byte of one counts to another. */
export class MessageBodyReader {
  readonly #format: string;
  readonly #readOptions: ReadOptions;
  #reader?: Reader;
  /** The last bodies were not all one JSON value on one line. To fail on each line costs more than to look first. */
  #expectsIrregular = false;
  #unpackedBytes = 0;

  constructor(readonly options: MessageReadOptions, readonly note: Note) {
    this.#format = formatOfOptions(options) ?? "json";
    this.#readOptions = { ...options, encoding: undefined, isMessage: true };
  }

  /** `typeOf` gives a message's content type. An empty body and a tombstone are the record `{}`. */
  async read(bodies: readonly Body[], typeOf: (index: number) => string): Promise<BodyRecords> {
    const { body: form, encoding = "utf-8" } = this.options;
    this.#unpackedBytes = 0;
    if (form === "raw") return await this.#readEach(bodies, (body, index) => [bytesFields(body, typeOf(index))]);
    if (form === "text") return await this.#readEach(bodies, (body) => this.#textOf(body));
    if (this.#format !== "json" && this.#format !== "jsonl") {
      return await this.#readEach(bodies, (body) => this.#recordsOf(body));
    }
    const isLikelyRegular = !this.#expectsIrregular && encoding === "utf-8";
    return (isLikelyRegular && readOneLineEach(bodies)) || await this.#readJson(bodies);
  }

  /** Checks each body by itself, and then scans their values as one block of lines. */
  async #readJson(bodies: readonly Body[]): Promise<BodyRecords> {
    const out = new ByteWriter(sizeOf(bodies)), messageOf: number[] = [], failures: BodyRecords["failures"] = new Map();
    this.#expectsIrregular = false;
    for (const [index, given] of bodies.entries()) {
      const start = out.at;
      try {
        const body = given?.length ? given : EMPTY_RECORD;
        const text = utf8Of(this.#isPlain(body) ? withoutSchemaId(body) : await this.#opened(body));
        const count = writeLines(text, out);
        for (let each = 0; each < count; each++) messageOf.push(index);
        this.#expectsIrregular ||= count > 1 || text !== body || spansLines(body);
      } catch (error) {
        failures.set(index, failureOf(error));
        out.at = start;
      }
    }
    return { backing: scanOf(out).backing, messageOf, failures };
  }

  async #readEach(
    bodies: readonly Body[],
    recordsOf: (body: Uint8Array, index: number) => Value[] | Promise<Value[]>,
  ): Promise<BodyRecords> {
    const records: Value[] = [], messageOf: number[] = [], failures: BodyRecords["failures"] = new Map();
    for (const [index, body] of bodies.entries()) {
      try {
        const isEmpty = body === null || (body.length === 0 && this.options.body === "auto");
        for (const record of isEmpty ? [new Map()] : await recordsOf(body, index)) {
          records.push(record);
          messageOf.push(index);
        }
      } catch (error) {
        failures.set(index, failureOf(error));
      }
    }
    return { backing: Batch.of(records, () => ORIGIN).backing, messageOf, failures };
  }

  async #textOf(body: Uint8Array): Promise<Value[]> {
    const text = utf8Of(this.#isPlain(body) ? body : await this.#opened(body));
    return [new Map([["text", decodeText(text, 0, text.length)]])];
  }

  async #recordsOf(body: Uint8Array): Promise<Value[]> {
    const format = this.#format, opened = this.#isPlain(body) ? body : await this.#opened(body);
    const reading = { name: NAME, format, origin: ORIGIN, note: this.note, maxBytes: MAX_RECORD_BYTES };
    const options = this.#readOptions, parts: Value[][] = [];
    const bytes = isBinary(format) ? opened : utf8Of(opened), { streamingReader, translator } = formatOf(format);
    const pieces = streamingReader && !translator
      ? [decodeAll(this.#reader ??= await readerOf(format, options), bytes, ORIGIN, this.note)]
      : readBytes(bytes, { ...reading, options });
    for await (const piece of pieces) {
      const [bad] = piece.rejects ?? [];
      if (bad) throw new RecordError(`line ${bad.provenance.line}: ${bad.error.message}`);
      parts.push(piece.batch.records());
    }
    return parts.flat(1) as Value[];
  }

  #isPlain(body: Uint8Array): boolean {
    return (this.options.encoding ?? "utf-8") === "utf-8" && packingOf(body) === undefined;
  }

  /** The body decompressed and, if it is text, in UTF-8. */
  async #opened(body: Uint8Array): Promise<Uint8Array> {
    const most = this.#unpackedBytes < UNPACKED_FREELY ? Infinity : MOST_GROWTH * body.length;
    const maxBytes = Math.min(most, MAX_RECORD_BYTES);
    const wanted = { name: NAME, format: this.#format, encoding: this.options.encoding, maxBytes };
    // A stream may free the buffer of its chunk, which other bodies share.
    const input = await transcoded(await unpacked(inputOf(new Uint8Array(body)), wanted), wanted);
    const out = new ByteWriter(4 * body.length);
    for await (const chunk of chunksOf(input, 4 * body.length + 1024)) out.append(chunk);
    this.#unpackedBytes += out.at;
    return out.written();
  }
}

/** Scans the bodies as one block, which is right only if each proves to be one JSON value. */
function readOneLineEach(bodies: readonly Body[]): BodyRecords | undefined {
  const size = sizeOf(bodies);
  if (size > MAX_RECORD_BYTES) return undefined;
  const out = new ByteWriter(size), ends = new Int32Array(bodies.length), { bytes } = out;
  for (let index = 0; index < bodies.length; index++) {
    const given = bodies[index], body = given !== null && given.length > 0 ? given : EMPTY_RECORD;
    bytes.set(body, out.at);
    bytes[ends[index] = out.at + body.length] = LF;
    out.at += body.length + 1;
  }
  const scan = scanOf(out);
  if (scan.bad.length > 0 || scan.backing.rowCount !== bodies.length || !isUtf8(bytes, 0, out.at)) return undefined;
  for (let row = 0; row < ends.length; row++) {
    if (scan.endOf(row) > ends[row] || (row > 0 && scan.startOf(row) <= ends[row - 1])) return undefined;
  }
  return { backing: scan.backing, failures: new Map() };
}

/** With room for a line end behind each, and for the record of an empty one. */
function sizeOf(bodies: readonly Body[]): number {
  return bodies.reduce((size, body) => size + (body?.length || EMPTY_RECORD.length) + 1, 0);
}

function scanOf(lines: ByteWriter): Scan {
  return scanLines(chunkOf(lines.bytes, lines.at, true), LF, heap);
}

/** Writes each JSON value of the text on a line, and gives their number. It throws if any part is no JSON. */
function writeLines(text: Uint8Array, out: ByteWriter): number {
  const reader = new JsonReader(text);
  let count = 0;
  for (let end = 0; reader.peek() >= 0; count++) {
    const start = reader.at, isClosed = text[end - 1] === CLOSE_OBJECT || text[end - 1] === CLOSE_ARRAY;
    // Otherwise text such as `555-1234` would pass for two numbers.
    if (count > 0 && !isClosed && !text.subarray(end, start).includes(LF)) throw reader.unexpected("the end");
    reader.isIrregular = false;
    reader.skipValue();
    out.append(text.subarray(start, end = reader.at));
    for (let at = out.at - (end - start), { bytes } = out; reader.isIrregular && at < out.at; at++) {
      if (bytes[at] === LF || bytes[at] === CR) bytes[at] = SPACE;
    }
    out.byte(LF);
  }
  return count || writeLines(EMPTY_RECORD, out);
}

function spansLines(body: Uint8Array): boolean {
  const first = body.indexOf(LF);
  return first >= 0 && first < body.length - 1;
}

/** The text without a byte order mark. It throws if that is too long or no UTF-8. */
function utf8Of(bytes: Uint8Array): Uint8Array {
  if (bytes.length > MAX_RECORD_BYTES) {
    throw new RecordError(`the body is larger than the limit of ${MAX_RECORD_BYTES / 2 ** 20} MiB`);
  }
  if (isUtf8(bytes, 0, bytes.length)) return hasBom(bytes) ? bytes.subarray(3) : bytes;
  throw new RecordError("the body is not UTF-8. Name its `encoding` or `format`, or take any bytes with `body: raw`");
}

/** Whatever a body makes a reader throw is that message's failure, or it would stop its partition for good. */
function failureOf(error: unknown): RecordError {
  if (!(error instanceof JsonSyntaxError)) return new RecordError(messageOf(error));
  return new RecordError(`${error.message}, at byte ${error.at}. If the bodies are not JSON, name their \`format\``);
}
