import { heap } from "../../bytes/arena.ts";
import { decodeLeniently } from "../../bytes/bytes.ts";
import { type MessageBatch, type MessageDecoder, RAW_BASE64 } from "../../contracts/broker.ts";
import type { StepContext } from "../../contracts/context.ts";
import type { Envelope } from "../../contracts/envelope.ts";
import type { Piece, Reject } from "../../contracts/source.ts";
import { Batch } from "../../data/batch.ts";
import { messagePlaceOf, type Provenance } from "../../data/lineage.ts";
import type { Fields } from "../../data/value.ts";
import { isUtf8 } from "../../kernels/search.ts";
import { RecordError } from "../../util/errors.ts";
import { sha256 } from "../../util/hash.ts";
import { type Body, type BodyRecords, MessageBodyReader } from "./bodies.ts";
import type { MessageReadOptions } from "./options.ts";
import { BareMessageProvenance, type MessageOrigin, MessageProvenance, positionOf } from "./provenance.ts";

/** In the metadata of a dead letter: what the broker has lost. */
const MISSING = "missing_messages";
const MOST_NOTES = 10;

/** The provenance of a message's record, which has a path if the message has several. */
type ProvenanceOf = (index: number, path?: number[]) => Provenance;

export class BrokerDecoder implements MessageDecoder {
  readonly #bodies: MessageBodyReader;

  constructor(options: MessageReadOptions, readonly context: StepContext) {
    const noted = new Set<string>();
    this.#bodies = new MessageBodyReader(options, (note) => {
      if (noted.size < MOST_NOTES && !noted.has(note)) context.log("info", (noted.add(note), note));
    });
  }

  async decode(
    batch: MessageBatch,
    start = 0,
    end: number = batch.size,
    partitionOf?: MessageOrigin["partitionOf"],
  ): Promise<Piece> {
    const { id: source, trigger } = this.context.step,
      origin = { batch, source, partitionOf, common: trigger?.metadata };
    const bodies: Body[] = [];
    for (let index = start; index < end; index++) bodies.push(batch.bodyOf(index));
    const read = await this.#bodies.read(bodies, (index) => batch.headerOf(start + index, "content-type") ?? "");
    const piece = pieceOf(read, bodies, (index, path) => new MessageProvenance(origin, start + index, path));
    const withoutMetadata = byRow(
      (index, path) => new BareMessageProvenance(origin, start + index, path),
      read.messageOf,
    );
    Object.assign(piece.batch.lineage, { source, withoutMetadata });
    if (start === 0 && batch.missing) piece.rejects.unshift(this.#gapBefore(origin));
    return piece;
  }

  async decodeAgain({ raw = "", provenance }: Pick<Envelope, "raw" | "provenance">): Promise<Piece> {
    const metadata: Fields = new Map(provenance.metadata),
      bytes = metadata.get(RAW_BASE64),
      missing = metadata.get(MISSING);
    if (typeof missing === "string") {
      return { batch: Batch.of([], () => provenance), rejects: [gapOf(missing, provenance)] };
    }
    metadata.delete(RAW_BASE64);
    const body = typeof bytes === "string" ? Uint8Array.fromBase64(bytes) : new TextEncoder().encode(raw);
    const read = await this.#bodies.read([body], () => "");
    return pieceOf(read, [body], (_, path) => ({ ...provenance, file: undefined, metadata, path }));
  }

  eventOf(batch: MessageBatch, index: number): Provenance {
    return new MessageProvenance({ batch, source: this.context.step.id }, index);
  }

  #gapBefore({ batch: { partition: name, missing }, source, partitionOf, common = new Map() }: MessageOrigin): Reject {
    const timestamp = this.context.host.clock.now();
    const position = positionOf(`${name}-missing-${sha256(`${timestamp} ${missing}`).slice(0, 8)}`);
    const metadata = new Map(common).set(MISSING, missing!);
    return gapOf(missing!, { source, position, timestamp, hops: 0, metadata, partition: partitionOf?.(0) });
  }
}

function pieceOf(
  { backing, messageOf, failures }: BodyRecords,
  bodies: readonly Body[],
  provenanceOf: ProvenanceOf,
): Piece & { rejects: Reject[] } {
  const batch = new Batch({ ...backing, lineage: byRow(provenanceOf, messageOf), arena: heap });
  let beforeRow = 0;
  const rejects: Reject[] = [];
  for (const [index, error] of failures) {
    while (beforeRow < backing.rowCount && messageOf![beforeRow] < index) beforeRow++;
    rejects.push({ ...unread(bodies[index]!, provenanceOf(index)), error, beforeRow });
  }
  return { batch, rejects };
}

function byRow(provenanceOf: ProvenanceOf, messageOf: ArrayLike<number> | undefined): (row: number) => Provenance {
  if (!messageOf) return (row) => provenanceOf(row);
  const firstRows: number[] = [];
  for (let row = 0; row < messageOf.length; row++) firstRows[messageOf[row]] ??= row;
  return (row) => {
    const index = messageOf[row], isAlone = messageOf[row - 1] !== index && messageOf[row + 1] !== index;
    return provenanceOf(index, isAlone ? undefined : [row - firstRows[index]]);
  };
}

/** What a dead letter keeps of a message. Its `file` says where the message lies, for errors. */
function unread(body: Uint8Array, provenance: Provenance): Pick<Reject, "raw" | "provenance"> {
  const metadata: Fields = new Map(provenance.metadata);
  if (!isUtf8(body, 0, body.length)) metadata.set(RAW_BASE64, body.toBase64());
  const file = messagePlaceOf(provenance);
  return { raw: decodeLeniently(body, 0, body.length), provenance: { ...provenance, metadata, file } };
}

function gapOf(missing: string, provenance: Provenance): Reject {
  return { error: new RecordError(missing, { isFinal: true }), raw: "", provenance, beforeRow: 0 };
}
