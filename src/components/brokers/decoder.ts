import { heap } from "../../bytes/arena.ts";
import { decodeLeniently } from "../../bytes/bytes.ts";
import { type MessageBatch, type MessageDecoder, RAW_BASE64 } from "../../contracts/broker.ts";
import type { StepContext } from "../../contracts/context.ts";
import type { Envelope } from "../../contracts/envelope.ts";
import type { Piece, Reject } from "../../contracts/source.ts";
import { Batch } from "../../data/batch.ts";
import type { Provenance } from "../../data/lineage.ts";
import type { Fields } from "../../data/value.ts";
import { isUtf8 } from "../../kernels/search.ts";
import { RecordError } from "../../util/errors.ts";
import { sha256 } from "../../util/hash.ts";
import { MessageBodyReader } from "./bodies.ts";
import type { MessageReadOptions } from "./options.ts";
import { MessageProvenance, positionOf } from "./provenance.ts";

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

  async decode(batch: MessageBatch, start = 0, end: number = batch.bodies.length): Promise<Piece> {
    const { id, trigger } = this.context.step;
    const piece = await this.#read(
      batch.bodies.slice(start, end),
      (index, path) => new MessageProvenance(id, batch, start + index, trigger?.metadata, path),
      (index) => batch.headerOf(start + index, "content-type") ?? "",
    );
    if (start === 0 && batch.missing) piece.rejects.unshift(this.#gapBefore(batch));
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
    return await this.#read([body], (_, path) => ({ ...provenance, file: undefined, metadata, path }), () => "");
  }

  eventOf(batch: MessageBatch, index: number): Provenance {
    return new MessageProvenance(this.context.step.id, batch, index);
  }

  async #read(
    bodies: MessageBatch["bodies"],
    provenanceOf: ProvenanceOf,
    typeOf: (index: number) => string,
  ): Promise<Piece & { rejects: Reject[] }> {
    const { backing, messageOf, failures } = await this.#bodies.read(bodies, typeOf), { rowCount } = backing;
    // Several steps may ask for the provenance of every row.
    const known = new Array<Provenance | undefined>(rowCount), ofRow = byRow(provenanceOf, messageOf);
    const batch = new Batch({ ...backing, lineage: (row) => known[row] ??= ofRow(row), arena: heap });
    let beforeRow = 0;
    const rejects = Array.from(failures, ([index, error]) => {
      while (beforeRow < rowCount && messageOf![beforeRow] < index) beforeRow++;
      return { ...unread(bodies[index]!, provenanceOf(index)), error, beforeRow };
    });
    return { batch, rejects };
  }

  #gapBefore({ partition, missing }: MessageBatch): Reject {
    const { step, host } = this.context, timestamp = host.clock.now();
    const position = positionOf(`${partition}-missing-${sha256(`${timestamp} ${missing}`).slice(0, 8)}`);
    const metadata = new Map([...step.trigger?.metadata ?? [], [MISSING, missing!]]);
    return gapOf(missing!, { source: step.id, position, timestamp, hops: 0, metadata });
  }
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
  const place = ["topic", "partition", "offset"].filter((name) => metadata.has(name));
  const file = place.map((name) => `${name === "topic" ? "" : `${name} `}${metadata.get(name)}`).join(", ");
  return { raw: decodeLeniently(body, 0, body.length), provenance: { ...provenance, metadata, file } };
}

function gapOf(missing: string, provenance: Provenance): Reject {
  return { error: new RecordError(missing, { isFinal: true }), raw: "", provenance, beforeRow: 0 };
}
