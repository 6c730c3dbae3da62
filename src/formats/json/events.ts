import { heap } from "../../bytes/arena.ts";
import { Batch } from "../../data/batch.ts";
import { ByteWriter, decodeLeniently } from "../../bytes/bytes.ts";
import { decodeValue } from "../../data/codec.ts";
import type { Host } from "../../contracts/context.ts";
import { RecordError } from "../../util/errors.ts";
import { causedBy, EventWriter, type StoredEvent } from "../../messaging/event.ts";
import type { Lineage, Provenance } from "../../data/lineage.ts";
import type { Piece, Reject } from "../../contracts/source.ts";
import type { Report } from "../../contracts/output.ts";
import type { Fields, Value } from "../../data/value.ts";
import { chunkOf } from "../blocks/decoder.ts";
import { LF } from "../format.ts";
import { DecimalMarks } from "./decimals.ts";
import { recordWriter } from "./encoder.ts";
import { jsonReader } from "./reader.ts";

const LINES = { newline: LF, isLines: true };

/** Turns stored events into batches. The records stay bytes, as those of a JSON Lines file do. */
export class EventReader {
  readonly #reader = jsonReader(true);
  /** Some events were not plain JSON. To fail on each line costs far more than to look for decimals first. */
  #expectsDecimals = false;

  /** `metadata` lies under that of each event. */
  constructor(readonly source: string, readonly metadata?: Fields) {}

  read(events: readonly StoredEvent[]): Piece {
    const out = new ByteWriter(events.reduce((size, { bytes }) => size + bytes.length, 0));
    const ends = events.map(({ records }) => (out.append(records), out.at));
    const marks = this.#expectsDecimals ? new DecimalMarks(out.bytes, out.at) : undefined;
    const scan = this.#reader.scan(chunkOf(marks?.blanked ?? out.bytes, out.at, true), LINES, 0, heap);
    if (scan.bad.length > 0) {
      this.#expectsDecimals = true;
      return marks ? this.#readValues(events) : this.read(events);
    }
    const backing = marks?.restore(scan.backing) ?? scan.backing;
    const eventOf = new Int32Array(scan.backing.rowCount);
    for (let row = 0, index = 0; row < eventOf.length; row++) {
      while (scan.startOf(row) >= ends[index]) index++;
      eventOf[row] = index;
    }
    return { batch: new Batch({ ...backing, lineage: this.#lineage(events, eventOf), arena: heap }) };
  }

  /** The stored form has notations, which JSON has not, and a sender's line may be no JSON at all. */
  #readValues(events: readonly StoredEvent[]): Piece {
    const values: Value[] = [], eventOf: number[] = [], rejects: Reject[] = [];
    events.forEach((event, index) => {
      const { records } = event;
      for (let start = 0, end; (end = records.indexOf(LF, start)) >= 0; start = end + 1) {
        try {
          values.push(decodeValue(records.subarray(start, end)));
          eventOf.push(index);
        } catch (error) {
          if (!(error instanceof RecordError)) throw error;
          const raw = decodeLeniently(records, start, end), provenance = this.#lineage([event], [0])(0);
          if (raw.trim()) rejects.push({ error, raw, provenance, beforeRow: values.length });
        }
      }
    });
    return { batch: Batch.of(values, this.#lineage(events, eventOf)), rejects };
  }

  #lineage(events: readonly StoredEvent[], eventOf: ArrayLike<number>): Lineage {
    const { source } = this, firstRows: number[] = [], decoded: (Fields | undefined)[] = [];
    for (let row = eventOf.length - 1; row >= 0; row--) firstRows[eventOf[row]] = row;
    const metadataOf = (index: number) =>
      decoded[index] ??= new Map([...this.metadata ?? [], ...decodeValue(events[index].metadata) as Fields]);
    const lineage: Lineage = (row) => {
      const index = eventOf[row], event = events[index];
      const path = eventOf[row - 1] === index || eventOf[row + 1] === index ? [row - firstRows[index]] : undefined;
      const { position, time: timestamp, hops, trace } = event;
      const provenance: Provenance = { source, position, path, timestamp, hops, trace };
      // The records of one event share its decoded metadata, which costs them far less than a getter each.
      if (decoded[index]) provenance.metadata = decoded[index];
      else if (event.metadata.length === 0) provenance.metadata = this.metadata;
      else if (path) provenance.metadata = metadataOf(index);
      else Object.defineProperty(provenance, "metadata", { enumerable: true, get: () => metadataOf(index) });
      return provenance;
    };
    return Object.assign(lineage, { source });
  }
}

/** One event for each record, by the topic that `topicOf` gives it. A record that can't be sent is reported. */
export function messagesOf(
  batch: Batch,
  topicOf: (row: number) => string,
  host: Host,
  report: Report,
): Map<string, Uint8Array[]> {
  const time = host.clock.now(), topics = new Map<string, { writer: EventWriter; write(row: number): void }>();
  const open = () => {
    const writer = new EventWriter();
    return { writer, write: recordWriter(batch, writer.out, true) };
  };
  for (const row of batch.rows) {
    try {
      const { writer, write } = topics.getOrInsertComputed(topicOf(row), open);
      const { hops, trace } = causedBy(batch.lineage(row), host);
      writer.begin({ time, hops, trace });
      write(row);
      writer.out.byte(LF);
      writer.end();
    } catch (error) {
      if (!(error instanceof RecordError)) throw error;
      report.fail(batch, row, error);
    }
  }
  return new Map(Array.from(topics, ([topic, { writer }]) => [topic, writer.entries()]));
}
