// What a format is. Each has a folder whose mod.ts declares it, and a line in the registry, formats/mod.ts. A
// declaration is loaded at every start, so it imports its readers and writers only when they are asked for.

import type { Arena } from "../bytes/arena.ts";
import type { Report } from "../contracts/output.ts";
import type { Awaitable } from "../contracts/step.ts";
import type { ByteInput, Converter, RandomAccessFile } from "../contracts/storage.ts";
import type { Batch } from "../data/batch.ts";
import type { Lineage } from "../data/lineage.ts";
import type { Encoder, Reader } from "./format.ts";
import type { ReadOptions, WriteOptions } from "./options.ts";

export interface FormatType {
  /** The value of `format`, `--from` and `--to`. */
  name: string;
  /** For messages. */
  title: string;
  /** In lower case, the usual one first. */
  extensions: string[];
  /** Matches its `Content-Type`s, in lower case. */
  mediaType?: RegExp;
  /** Matches its first bytes, each read as one character, so that a misnamed file gets a clear error. */
  magic?: RegExp;
  /** For a streaming format: matches its first bytes likewise, by which input that nothing names is read as it. */
  signature?: RegExp;
  /** The option that only it has, so that setting that chooses it. */
  impliedBy?: keyof ReadOptions;
  /** A reply that is read whole stays one text, unless an option asks for this format. */
  isOptIn?: boolean;
  /** The encoding that an input names in its first bytes. It counts unless a byte order mark or an option names one. */
  declaredEncoding?(opening: string): string | undefined;
  /** It is no text, so no encoding applies to it. It is read only once all of it has come. */
  isBinary?: boolean;
  /** Rows of cells under a header, whose types are inferred. Its reader's dialect is a `CsvDialect`. */
  isDelimited?: boolean;
  /** Its files hold several tables, so the options `sheet` and `range` apply. */
  hasSheets?: boolean;
  /** For a format whose files are valid only once they are closed: what messages call one, such as "a JSON array". */
  needsClosing?: string;
  /** What a sink's `compression` means, if it applies inside the file and not around it. */
  innerCompression?: string;

  /** For a format that can be decoded block by block from its start, and so also from a pipe or a socket. */
  streamingReader?(): Promise<(options: ReadOptions) => Reader>;
  /** For a streaming format whose reader does not take the input as it is, but what this makes of it. */
  translator?(): Promise<Translator>;
  /** For a format that needs random access to the whole file. */
  wholeFileReader?(): Promise<WholeFileReader>;
  /** A format that is only read lacks it. */
  writer?(options: WriterOptions): Promise<Writer>;
  /** For a format whose encoder writes only a spool: makes the file from that. The thread count changes no byte. */
  assemble?(spool: string, threads?: number): AsyncIterable<Uint8Array>;
}

/**
 * Turns an input into UTF-8 text that can be read block by block, such as CSV or JSON Lines. A resumed run skips what
 * it has read of that text, so the same input must give the same text. A chunk may be overwritten by the next. A
 * damaged input gives a `SoharaError` that names it.
 */
export type Translator = (input: ByteInput, context: TranslationContext) => AsyncIterable<Uint8Array>;

export interface TranslationContext {
  /** For messages. */
  name: string;
  options: ReadOptions;
  /** Tells the user something. */
  note(message: string): void;
}

export interface WholeFileReader<Part extends FilePart = FilePart> {
  /** `name` is for messages. A damaged file gives a `SoharaError`. */
  open(file: RandomAccessFile, name: string, options: ReadOptions): Awaitable<WholeFile<Part>>;
  /** It is pure, and runs on any thread. `scratch` is for memory that is needed only while the batch is in use. */
  decode(part: Part, lineage: Lineage, arena: Arena, scratch: Arena): Batch;
}

export interface WholeFile<Part extends FilePart = FilePart> {
  readonly size: number;
  /** Only the same format's writer knows what a `type` means. */
  readonly columns: readonly { name: string; type: unknown }[];
  /**
   * The parts from this row on. A file without rows gives one part, for the sake of its columns. A part may leave out
   * its values unless `needsValues` holds for it without them. If there are `names`, it may leave out other columns.
   */
  parts(
    fromRow: number,
    arena: () => Arena,
    needsValues?: (part: Part) => boolean,
    names?: ReadonlySet<string>,
  ): AsyncIterable<Part> | Iterable<Part>;
}

/** Some rows of a file, still encoded. It survives `structuredClone`. */
export interface FilePart {
  /** Of the file. */
  name: string;
  firstRow: number;
  rowCount: number;
  /** How many bytes it has. */
  length: number;
  /** How much of the file has been read with it, from 0 to 1. */
  progress: number;
}

export type DeclaredType = "string" | "int" | "float" | "decimal" | "bool" | "date" | "timestamp" | "json";

/** What a `schema` declared for a field, or the `type` that its column has in an input of the writer's own format. */
export type InputType = { declared: DeclaredType } | { native: unknown };

/** A name, or what gives that of each row of a batch. That throws a `RecordError` for a row that fails. */
export type SheetName = string | ((batch: Batch, report: Report) => (row: number) => string);

export interface WriterOptions extends WriteOptions {
  schema?: readonly { name: string; type: DeclaredType }[];
  /** For a format with several tables in a file: which one a record belongs in. */
  sheet?: SheetName;
  /** Set if the sink begins one file after another. */
  roll?: unknown;
  /** For output to a terminal: how many characters a line has. */
  lineWidth?: number;
  /** The types that fields had earlier in the flow. Finding them may open input files. */
  inputTypes?(): Promise<Map<string, InputType>>;
}

/** The writing half of a format. Unless it has `rewrite`, records can be added to a file behind its last line. */
export interface Writer {
  encoder: Encoder;
  /**
   * Checks that records can be added to this file, and adopts its header. With `isFirst`, nothing has been encoded yet,
   * and nothing will be for another file. Gives false if the file has no header yet.
   */
  prepareAppend?(existing: ExistingFile, isFirst: boolean): Promise<boolean>;
  /** For a format whose files can't be added to: the file's records, as if the encoder had begun an output with them. */
  rewrite?(existing: ExistingFile): AsyncIterable<Uint8Array>;
  /** Throws if replacing a file that so many sources of the flow read would lose what they don't read. */
  checkReplacing?(input: ExistingFile, sourceCount: number): Promise<void>;
  widening?: Widening;
  /** As for a `SplitOperator`. */
  threadsFrom?: number;
  /** For a format whose files hold only so much: a check of each write to one file, which throws once that is too much. */
  limitChecker?(): (encoded: Uint8Array) => void;
}

/** The file that a sink appends to or replaces. */
export interface ExistingFile {
  /** For messages. */
  name: string;
  /** Gives its bytes, decompressed. */
  open(): Promise<ByteInput>;
}

/** For a format with a fixed header: takes fields that turn up late, at the cost of converting the output at its end. */
export interface Widening {
  /** An encoder that also has the batch's new fields, with its columns, or `undefined` if there are none. It is pure. */
  encoderFor(batch: Batch): { encoder: Encoder; columns: readonly string[] } | undefined;
  /** Adds those columns to the output, and gives rows that such an encoder made with their cells in the right places. */
  widen(columns: readonly string[], rows: Uint8Array): Uint8Array;
  complete: Converter;
}
