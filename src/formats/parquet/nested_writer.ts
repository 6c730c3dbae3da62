import * as arrow from "@uwdata/flechette";
import { ByteWriter, viewOf } from "../../bytes/bytes.ts";
import type { Codec } from "./codecs.ts";
import * as parquet from "./metadata.ts";
import { sortsAsStored } from "./statistics.ts";
import { type Field, isUtf8, leavesOf, type Type, widthOf } from "./types.ts";
import type { Vector } from "./vector.ts";
import { writeFile } from "./wasm.ts";

const stream = new ByteWriter();

/**
 * Has parquet-wasm write lists, maps or structs as a file, and copies the pages of that. It gives the column's part of
 * the schema, and a chunk for each leaf unless there are no rows.
 */
export function writeNested(
  out: ByteWriter,
  { name, type }: Field,
  codec: Codec,
  vectors: Vector[],
): { schema: parquet.SchemaElement[]; chunks: parquet.ColumnChunk[] } {
  const table = {
    schema: { fields: [arrow.field(name, arrowTypeOf(type))] },
    children: [{ type: arrowTypeOf(type), data: vectors.map((vector) => typed(type, vector)) }],
  };
  const write = (bytes: Uint8Array) => stream.append(bytes);
  const sink = { write, pad: (count: number) => write(new Uint8Array(count)), finish: () => null };
  stream.at = 0;
  arrow.tableToIPC(table as unknown as arrow.Table, { format: "stream", sink });

  const file = writeFile(stream.written(), codec), footerEnd = file.length - parquet.TAIL_BYTES;
  const footer = parquet.readFooter(file.subarray(footerEnd - viewOf(file).getUint32(footerEnd, true)));
  const leaves = leavesOf(type), annotations = leaves.values();
  const chunks = footer.groups.flatMap(({ columns }) => columns).map(({ chunk }, index) => {
    const start = parquet.startOf(chunk), leaf = leaves[index], placed = parquet.moved(chunk, out.at - start);
    out.append(file.subarray(start, start + chunk.size));
    return { ...placed, physical: leaf.physical, statistics: sortsAsStored(leaf) ? chunk.statistics : undefined };
  });
  const schema = footer.schema.slice(1).map((element) =>
    parquet.isLeaf(element)
      ? { name: element.name, repetition: element.repetition, ...annotations.next().value }
      : element
  );
  if (type.is === "struct") schema[0].logical = type.logical;
  return { schema, chunks };
}

/** flechette takes a vector as one of its batches, and looks at the `type` of those only to find dictionaries. */
function typed(type: Type, vector: Vector): unknown {
  return { ...vector, type, children: vector.children.map((child) => typed(type, child)) };
}

function arrowTypeOf(type: Type): arrow.DataType {
  switch (type.is) {
    case "struct":
      return arrow.struct(
        type.fields.map(({ name, type, isRequired }) => arrow.field(name, arrowTypeOf(type), !isRequired)),
      );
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
