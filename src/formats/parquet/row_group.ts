import * as arrow from "@uwdata/flechette";
import { heap } from "../../core/arena.ts";
import { ByteWriter, PADDING, viewOf } from "../../core/bytes.ts";
import type { Value } from "../../core/value.ts";
import { buildVector } from "./build.ts";
import { columnOf } from "./columns.ts";
import { type Frame, readFrame, readOriginals } from "./frames.ts";
import * as parquet from "./metadata.ts";
import { originalAt } from "./originals.ts";
import { statisticsOf } from "./statistics.ts";
import { type Field, isNumber, isSameType, isUtf8, type Type, widthOf } from "./types.ts";
import type { Vector } from "./vector.ts";
import { type Codec, writeFile } from "./wasm.ts";

/** The frames of a spool that are to become one row group. It survives `structuredClone`. */
export interface GroupJob {
  spool: string;
  frames: Frame[];
  fields: Field[];
  codec: Codec;
  /** The columns that a dictionary would not shorten. */
  plain: string[];
}

/** A file of one row group, or of none if there are no rows. It knows only how values are stored. */
export interface EncodedGroup {
  /** All up to the footer. */
  bytes: Uint8Array;
  footer: parquet.Footer;
}

/** The values of a frame's column, from its `originals` if those are given. It has no vector if they are all null. */
export function valuesOf(frame: Frame, name: string, vector: Vector | undefined, originals?: Vector): Value[] {
  if (originals) return Array.from({ length: frame.rowCount }, (_, row) => originalAt(originals, row));
  const column = vector && columnOf(typeIn(frame, name), vector);
  return Array.from({ length: frame.rowCount }, (_, row) => column ? column.value(row) : null);
}

/** It keeps its memory from one row group to the next. */
export class GroupEncoder {
  readonly #frames = new ByteWriter();
  readonly #stream = new ByteWriter();

  encode({ spool, frames, fields, codec, plain }: GroupJob): EncodedGroup {
    const room = this.#frames, stream = this.#stream;
    room.at = stream.at = 0;
    room.reserve(frames.reduce((sum, { size }) => sum + size, PADDING));
    using file = Deno.openSync(spool);
    const batches = frames.map((frame) => {
      const vectors = readFrame(file, frame, room.bytes.subarray((room.at += frame.size) - frame.size));
      let originals: Map<string, Vector> | undefined;
      return fields.map(({ name, type }) => {
        const vector = vectors.get(name);
        if (vector && isSameType(typeIn(frame, name), type)) return vector;
        const asWritten = isNumber(type) ? undefined : (originals ??= readOriginals(file, frame)).get(name);
        return buildVector(type, valuesOf(frame, name, vector, asWritten), heap);
      });
    });
    const table = {
      schema: { fields: fields.map(({ name, type }) => arrow.field(name, arrowTypeOf(type))) },
      children: fields.map(({ type }, index) => ({
        type: arrowTypeOf(type),
        data: batches.map((vectors) => typed(type, vectors[index])),
      })),
    };
    const write = (bytes: Uint8Array) => stream.append(bytes);
    const sink = { write, pad: (count: number) => write(new Uint8Array(count)), finish: () => null };
    arrow.tableToIPC(table as unknown as arrow.Table, { format: "stream", sink });

    const known = new Map(fields.flatMap(({ name, type }, index) => {
      const statistics = statisticsOf(type, batches.map((vectors) => vectors[index]));
      return statistics ? [[name, statistics]] : [];
    }));
    const bytes = writeFile(stream.written(), codec, plain, [...known.keys()]);
    const footerEnd = bytes.length - parquet.TAIL_BYTES;
    const footerStart = footerEnd - viewOf(bytes).getUint32(footerEnd, true);
    const footer = parquet.readFooter(bytes.subarray(footerStart));
    for (const { chunk } of footer.groups.flatMap(({ columns }) => columns)) {
      chunk.statistics = known.get(chunk.path[0]) ?? chunk.statistics;
    }
    return { bytes: bytes.subarray(0, footerStart), footer };
  }
}

function typeIn({ heading }: Frame, name: string): Type {
  return heading.columns.find((column) => column.name === name)!.type;
}

/** flechette takes a vector as one of its batches, and looks at the `type` of those only to find dictionaries. */
function typed(type: Type, vector: Vector): unknown {
  return { ...vector, type, children: vector.children.map((child) => typed(type, child)) };
}

function arrowTypeOf(type: Type): arrow.DataType {
  switch (type.is) {
    case "struct":
      return arrow.struct(type.fields.map(({ name, type }) => arrow.field(name, arrowTypeOf(type))));
    case "list":
      return arrow.list(arrow.field("element", arrowTypeOf(type.item)));
    case "map": {
      const [key, value] = (arrowTypeOf(type.item) as arrow.StructType).children;
      const map = arrow.map(arrow.field("key", key.type, false), arrow.field("value", value.type));
      map.children[0].name = "key_value";
      return map;
    }
  }
  if (type.physical === parquet.BOOLEAN) return arrow.bool();
  if (type.physical === parquet.INT32) return arrow.int32();
  if (type.physical === parquet.INT64) return arrow.int64();
  if (type.physical === parquet.FLOAT) return arrow.float32();
  if (type.physical === parquet.DOUBLE) return arrow.float64();
  if (type.physical === parquet.BYTES) return isUtf8(type) ? arrow.utf8() : arrow.binary();
  return arrow.fixedSizeBinary(widthOf(type));
}
