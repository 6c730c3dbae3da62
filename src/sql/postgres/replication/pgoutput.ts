// Version 1 of the messages of logical replication, in which a transaction comes whole, after it has committed:
// https://www.postgresql.org/docs/current/protocol-logicalrep-message-formats.html

import { decodeText } from "../../../bytes/bytes.ts";
import { SoharaError } from "../../../util/errors.ts";
import type { Lsn } from "./lsn.ts";

/** A value as the server spells it. `undefined` is a large value that an update left as it was, and that is not sent. */
export type Cell = string | null | undefined;

export interface RelationMessage {
  is: "relation";
  oid: number;
  schema: string;
  name: string;
  /** The server logs the whole of each old row, and not only the columns that are `isIdentity`. */
  isFull: boolean;
  columns: { name: string; type: number; isIdentity: boolean }[];
}

/** An insert has only `new`, and a delete only `old`. An update lacks `old` if it would hold only an unchanged key. */
export interface RowMessage {
  is: "row";
  oid: number;
  isUpdate: boolean;
  old?: Cell[];
  new?: Cell[];
}

export interface BeginMessage {
  is: "begin";
  /** Of the transaction's commit record. */
  lsn: Lsn;
  /** Of the commit, in milliseconds since the epoch. */
  time: number;
  xid: number;
}

export type Message =
  | BeginMessage
  | RelationMessage
  | RowMessage
  | { is: "truncate"; oids: number[] }
  /** Both say that every transaction which committed before `end` has been sent. */
  | { is: "commit" | "keepalive"; end: Lsn };

/** The protocol counts microseconds from this time. */
const EPOCH = Date.UTC(2000, 0, 1);
const DATA_HEADER_BYTES = 24;

/** Reads one frame of the stream. It gives nothing for the messages that name origins and types. */
export function parseMessage(frame: Uint8Array): Message | undefined {
  const reader = new MessageReader(frame);
  if (reader.letter() === "k") return { is: "keepalive", end: reader.int(8) };
  const kind = reader.skip(DATA_HEADER_BYTES).letter();
  switch (kind) {
    case "B":
      return { is: "begin", lsn: reader.int(8), time: EPOCH + Math.floor(reader.int(8) / 1000), xid: reader.int(4) };
    case "C":
      return { is: "commit", end: reader.skip(9).int(8) };
    case "R":
      return readRelation(reader);
    case "I":
    case "U":
    case "D": {
      const oid = reader.int(4), old = reader.letter() === "N" ? undefined : readCells(reader);
      const now = kind === "D" ? undefined : readCells(reader.skip(old ? 1 : 0));
      return { is: "row", oid, isUpdate: kind === "U", old, new: now };
    }
    case "T": {
      const length = reader.int(4);
      reader.skip(1);
      return { is: "truncate", oids: Array.from({ length }, () => reader.int(4)) };
    }
    case "O":
    case "Y":
      return undefined;
  }
  throw new SoharaError(`the server sent a replication message of the unknown kind "${kind}"`);
}

/** Tells the server that it may forget the log before `stored`. */
export function statusFrame(stored: Lsn, now: number, wantsReply: boolean): Uint8Array {
  const frame = new Uint8Array(34), view = new DataView(frame.buffer);
  frame[0] = "r".charCodeAt(0);
  // These are the positions that are written, flushed and applied.
  for (const at of [1, 9, 17]) view.setBigUint64(at, BigInt(stored));
  view.setBigInt64(25, BigInt(Math.floor(now - EPOCH)) * 1000n);
  frame[33] = Number(wantsReply);
  return frame;
}

function readRelation(reader: MessageReader): RelationMessage {
  const oid = reader.int(4), schema = reader.name(), name = reader.name(), isFull = reader.letter() === "f";
  const columns = Array.from({ length: reader.int(2) }, () => {
    const column = { isIdentity: (reader.int(1) & 1) === 1, name: reader.name(), type: reader.int(4) };
    reader.skip(4);
    return column;
  });
  return { is: "relation", oid, schema, name, isFull, columns };
}

function readCells(reader: MessageReader): Cell[] {
  const cells: Cell[] = [];
  for (let left = reader.int(2); left > 0; left--) {
    const kind = reader.letter();
    cells.push(kind === "t" ? reader.text(reader.int(4)) : kind === "n" ? null : undefined);
  }
  return cells;
}

class MessageReader {
  #at = 0;

  constructor(readonly bytes: Uint8Array) {}

  skip(length: number): this {
    this.#at += length;
    return this;
  }

  letter(): string {
    return String.fromCharCode(this.bytes[this.#at++]);
  }

  /** Unsigned and big-endian. */
  int(length: number): number {
    let number = 0;
    while (length-- > 0) number = number * 256 + this.bytes[this.#at++];
    return number;
  }

  text(length: number): string {
    return decodeText(this.bytes, this.#at, this.#at += length);
  }

  /** Text that ends in a zero byte. */
  name(): string {
    const name = this.text(this.bytes.indexOf(0, this.#at) - this.#at);
    this.#at++;
    return name;
  }
}
