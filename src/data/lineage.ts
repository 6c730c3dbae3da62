import type { Fields } from "./value.ts";

/** Where one record came from. It is built only when something asks: an error, `meta()`, the store. */
export interface Provenance {
  /** The step or trigger that made the record. */
  source: string;
  /** Unique within the source and the same on every replay: a byte offset, a row number, a log offset. */
  position: number | string;
  /** Which item it was, for each step that turned one record into several. */
  path?: readonly number[];
  /** Milliseconds since the epoch. */
  timestamp: number;
  file?: string;
  line?: number;
  metadata?: Fields;
  /** On a record that comes back from the store: the run that read it. Positions repeat from run to run. */
  run?: string;
  /** On a record of an event: how many events led to that one, and its W3C trace context. See `traceOf`. */
  hops?: number;
  trace?: string;
  /** Under a trigger's `order_by`: what it shares with the records that must wait while it is retried. */
  order?: string;
  /** On a served record of a broker that has partitions: the one whose owner takes the record back from the store. */
  partition?: string;
  /** On a row of a sync that has a `key`: the name of its bookmark. */
  bookmark?: string;
  /** On a record that a served step made: the event that it counts to. See `eventOf`. */
  event?: string;
  /** Behind a step that works within an event, such as `sort`: the record's place among that step's results. */
  rank?: number;
  /** On a broker's message: gives the `key` of its metadata without decoding the rest. A copy does not have it. */
  messageKey?(): string | undefined;
}

/** The provenance of each row of a batch. Batches with the same `Lineage` object number their rows alike. */
export interface Lineage {
  (row: number): Provenance;
  /** The source of every row, if that is known without asking each. */
  source?: string;
  /** Where metadata is costly to provide, this gives all the rest. */
  withoutMetadata?: (row: number) => BareProvenance;
}

/** It is only to be read. Its fields may be getters, which a copy would lose. */
export interface BareProvenance extends Provenance {
  /** Where `position` is made of a text that many records share and a whole number, the two parts. */
  prefix?: string;
  number?: number;
}

export function recordId({ source, position, path }: Provenance): string {
  return path?.length ? `${source}:${position}/${path.join("/")}` : `${source}:${position}`;
}

/** The event that a record belongs to, as `trigger:position`. One that no trigger fired has a name that opens with `:`. */
export function eventOf({ event, hops, source, position }: Provenance): string | undefined {
  return event ?? (hops === undefined ? undefined : `${source}:${position}`);
}

/** For records that a step makes itself and numbers from `first`. */
export function countedLineage(source: string, first: number, timestamp: number): Lineage {
  return (row) => ({ source, position: first + row, timestamp });
}

/** `data.csv:12`, or nothing for a record that came from no file and no broker. */
export function placeOf(provenance: Provenance): string | undefined {
  const { file, line } = provenance;
  return file === undefined ? messagePlaceOf(provenance) : line === undefined ? file : `${file}:${line}`;
}

/** `orders, partition 0, offset 12`, for a record of a broker's message. Only those have both a topic and headers. */
export function messagePlaceOf({ metadata }: Provenance): string | undefined {
  if (!metadata?.has("topic") || !metadata.has("headers")) return undefined;
  const names = ["partition", "offset", "message_id"].filter((name) => metadata.has(name));
  return [metadata.get("topic"), ...names.map((name) => `${name} ${metadata.get(name)}`)].join(", ");
}
