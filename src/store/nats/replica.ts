import { fromBytes, toBytes } from "../../data/codec.ts";
import type { CommitResult, RowWrites } from "../backend.ts";
import { planCommit } from "../commit.ts";
import { joinBytes } from "../frames.ts";
import { pastAll, sortable } from "../keys.ts";
import { decodeGroup, decodeMessage, type MessageHeader } from "./messages.ts";
import { ScratchTable } from "./scratch_table.ts";

// Nothing here may depend on the node or the time: every copy must come to the same rows from the same messages.

// Rows beside the store's own: the `Progress`, a `Writer` for each writer, and the parts that it has sent so far.
const PROGRESS = "j", WRITER = "w", PART = "p";
/** Every so many messages, writers that sent none of them are forgotten. */
const SWEEP_INTERVAL = 65_536;
/** Replaying a message costs about as much as this many more bytes would. */
const MESSAGE_WEIGHT = 2048;

export interface Progress {
  /** The sequence number of the last message applied. */
  position: number;
  /** That message's `stampOf`. */
  stamp: string;
  /** What replaying the whole journal up to here would cost, in bytes. */
  weight: number;
}

export interface Applied {
  header: MessageHeader;
  /** Set if the message completed a group. */
  results?: CommitResult[];
}

interface Writer {
  serial: number;
  position: number;
}

export function stampOf({ writer, serial }: MessageHeader): string {
  return `${writer} ${serial}`;
}

/** One node's copy of the store: the result of the journal up to some message. */
export class Replica {
  readonly table = new ScratchTable();
  progress: Progress = { position: 0, stamp: "", weight: 0 };
  /** While it is set, the ids of the rows that change are added to it. */
  changed: Set<string> | undefined;

  write(writes: RowWrites): void {
    this.table.write(writes);
    if (this.changed) { for (const id of writes.keys()) this.changed.add(id); }
    const progress = writes.get(PROGRESS);
    if (progress) this.progress = fromBytes(progress);
  }

  /** Applies the journal's next message, whose sequence number is `position`. */
  async apply(message: Uint8Array, position: number): Promise<Applied> {
    const [header, body] = decodeMessage(message);
    const weight = this.progress.weight + MESSAGE_WEIGHT + message.length;
    const own: RowWrites = new Map([[PROGRESS, toBytes({ position, stamp: stampOf(header), weight })]]);
    if (position % SWEEP_INTERVAL === 0) this.#sweep(position - SWEEP_INTERVAL, own);
    const group = this.#receive(header, body, position, own);
    const plan = group && await planCommit(this.table, decodeGroup(group));
    const writes = plan?.writes ?? new Map();
    for (const [id, row] of own) writes.set(id, row);
    this.write(writes);
    return { header, results: plan?.results };
  }

  /** Gives the encoded group once all its parts are there. */
  #receive(header: MessageHeader, body: Uint8Array, position: number, writes: RowWrites): Uint8Array | undefined {
    const { writer, serial, part, parts } = header;
    const known = this.table.row(WRITER + writer);
    // A message that timed out can still arrive. It must not undo what its writer has committed since.
    if (known && fromBytes<Writer>(known).serial >= serial) return undefined;
    writes.set(WRITER + writer, toBytes({ serial, position } satisfies Writer));
    if (parts === 1) return body;
    const earlier = part === 0 || part === parts - 1 ? this.#takeParts(writer, writes) : [];
    if (part < parts - 1) return void writes.set(PART + writer + sortable(part), body);
    return earlier.length === part ? joinBytes([...earlier, body]) : undefined;
  }

  #takeParts(writer: string, writes: RowWrites): Uint8Array[] {
    return Array.from(this.table.scan(PART + writer, pastAll(PART + writer)), ([id, part]) => {
      writes.set(id, null);
      return part;
    });
  }

  #sweep(before: number, writes: RowWrites): void {
    for (const [id, row] of this.table.scan(WRITER, pastAll(WRITER))) {
      if (fromBytes<Writer>(row).position >= before) continue;
      writes.set(id, null);
      this.#takeParts(id.slice(WRITER.length), writes);
    }
  }
}
