import type { Cursor } from "../../../formats/blocks/decoder.ts";
import type { Dialect } from "../../../formats/format.ts";
import type { Fingerprint } from "./fingerprint.ts";
import type { LogFile } from "./log_file.ts";

/** How far one file has been read. It is stored as JSON. */
export interface Progress {
  /** The path under which it is written, or was until it was rotated. */
  name: string;
  /** Where it lies now. */
  file: LogFile;
  fingerprint: Fingerprint;
  cursor: Cursor;
  hasRecords?: boolean;
  /** What its first bytes told. */
  format?: string;
  /** The NULs at its start, which are no part of its text. */
  hole?: number;
  /** How the file before it under this name was read. Behind a hole that writer goes on, and repeats no header. */
  earlier?: { format?: string; encoding?: string; dialect?: Dialect };
  /** In a transcoded file, reading can begin only at a known line: here, in the file and in the text. */
  anchor?: { byte: number; offset: number; encoding: string };
  /** The records from the cursor up to this position have entered the flow, although their piece has more. */
  entered?: number;
  /** Why it can't be read further. It has been reported. */
  problem?: string;
  /** It is compressed and has been read, and is remembered only so that it is not taken for a new file. */
  isDone?: boolean;
}

export type NewFile = Pick<Progress, "name" | "file" | "fingerprint">;

export function progressOf(found: NewFile, before: Progress | undefined): Progress {
  const earlier = before?.cursor.dialect
    ? { format: before.format, encoding: before.anchor?.encoding, dialect: before.cursor.dialect }
    : before?.earlier;
  return { ...found, cursor: { offset: 0, line: 1, state: 0 }, earlier };
}

/** Notes that the file begins with so many NULs. A character of UTF-16 may begin with one. */
export function noteHole(progress: Progress, nuls: number, givenEncoding: string | undefined): void {
  const { format, dialect, encoding = givenEncoding } = progress.earlier ?? {};
  const hole = progress.hole = nuls < 2 || encoding?.startsWith("utf-16") ? nuls - nuls % 2 : nuls;
  progress.earlier = undefined;
  if (hole === 0 || !dialect) return;
  progress.format = format;
  progress.cursor = { ...progress.cursor, dialect, state: dialect.restingState ?? 0 };
  progress.anchor = encoding ? { byte: hole, offset: 0, encoding } : undefined;
}
