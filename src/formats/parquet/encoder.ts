import { heap } from "../../bytes/arena.ts";
import type { Report } from "../../contracts/output.ts";
import type { Batch } from "../../data/batch.ts";
import type { Column } from "../../data/column.ts";
import { firstRows } from "../../data/rows.ts";
import { type KernelArena, withScratch } from "../../kernels/memory.ts";
import type { Encoder } from "../format.ts";
import type { WriteOptions } from "../options.ts";
import { plainFraming } from "../rows/framing.ts";
import { OutputColumns } from "../rows/output_columns.ts";
import { buildColumn, copyColumn } from "./build.ts";
import type { Codec } from "./codecs.ts";
import { pagedVector } from "./frame_pages.ts";
import { type FrameColumn, type Heading, writeFrame } from "./frames.ts";
import { LazyColumn } from "./lazy_column.ts";
import { rareFields } from "./sparse.ts";
import * as types from "./types.ts";
import type { Type } from "./types.ts";
import { bytesVector, copyOf, NO_BYTES, storedCells, type Vector, vectorOf } from "./vector.ts";

/** The types for a field that a `schema` declares, the most usual first. A decimal's depends on its digits. */
export const DECLARED = {
  string: [types.TEXT],
  int: [types.INT],
  float: [types.DOUBLE],
  decimal: [],
  bool: [types.BOOL],
  date: [types.DATE],
  timestamp: [types.TIMESTAMP, types.NANO_TIMESTAMP],
  json: [types.JSON_TEXT],
};

export interface Declared {
  name: string;
  type: keyof typeof DECLARED;
}

/** It is stored as JSON. */
interface Shared {
  announced: FrameColumn[];
  inputTypes: [string, Type[]][];
}

/** Encodes records as the frames of a spool, from which `assemble` makes the file. */
export class ParquetEncoder implements Encoder {
  readonly begin: Encoder["begin"] = plainFraming.begin;
  /** The columns of the first batch, for a file that gets no record. */
  #announced?: FrameColumn[];

  #inputTypes: Map<string, Type[]>;

  /** `inputTypes` are used for fields of those names, as long as the values fit. */
  constructor(
    readonly options: WriteOptions,
    readonly schema: readonly Declared[] = [],
    inputTypes = new Map<string, Type[]>(),
  ) {
    this.#inputTypes = inputTypes;
  }

  encode(given: Batch, report: Report): Uint8Array {
    // Each batch has the columns that it needs, so a field that turns up late is no error.
    const output = new OutputColumns(this.options.columns), { batch, columns } = output.fit(given, report);
    const names = output.header ?? [];
    this.#announced ??= names.map((name) => {
      const column = batch.column(batch.match(name));
      return this.#blank(name, column instanceof LazyColumn ? column.type : undefined);
    });
    if (batch.size === 0) return NO_BYTES;
    const vectors: Vector[] = [], originals: Vector[] = [], rare = rareFields(batch, names);
    return withScratch((room) => {
      const described = names.map((name, index): FrameColumn => {
        const { batch: part = batch, places } = rare.get(name) ?? {};
        const stored = withScratch((scratch) => this.#store(name, part, columns[index], !places, scratch, room));
        if (!stored) return this.#blank(name);
        vectors.push(stored.vector, ...places ? [places] : []);
        if (stored.originals) originals.push(stored.originals, ...places ? [places] : []);
        return places ? { ...stored.column, isRare: true } : stored.column;
      });
      return writeFrame(this.#heading(described), batch.size, vectors, originals, batch.arena);
    });
  }

  /** What a frame is to hold of a column, in `room`. It is `undefined` if all values are null. */
  #store(name: string, batch: Batch, source: Column, mayBePaged: boolean, scratch: KernelArena, room: KernelArena) {
    const built = copyColumn(batch, source, scratch) ??
      buildColumn(batch, source, this.#declared(name) ?? this.#inputTypes.get(name) ?? [], scratch);
    if (!built) return undefined;
    const { type, values, scales } = built, column: FrameColumn = { name, type }, rows = firstRows(batch.size);
    let vector: Vector | undefined;
    if (type.is === "leaf" && types.hasCells(type)) {
      const cells = values instanceof Uint32Array ? values : storedCells(type, values, rows, scratch);
      vector = mayBePaged ? pagedVector(type, cells, this.#codec, room) : undefined;
      if (vector) column.isPaged = true;
      vector ??= vectorOf(type, cells, room);
    } else vector = copyOf(values as Vector, room);
    const originals = scales
      ? copyOf(bytesVector(scales), room)
      : built.originals && vectorOf(types.TEXT, built.originals, room);
    if (originals) column.hasOriginals = true;
    if (scales) column.hasScales = true;
    return { column, vector, originals };
  }

  share(): Shared | undefined {
    return this.#announced && { announced: this.#announced, inputTypes: [...this.#inputTypes] };
  }

  adopt({ announced, inputTypes }: Shared): void {
    this.#inputTypes = new Map(inputTypes);
    this.#announced = announced;
  }

  end(isEmpty: boolean): Uint8Array {
    if (!isEmpty) return NO_BYTES;
    const declared = (this.options.columns ?? this.schema.map(({ name }) => name)).map((name) => this.#blank(name));
    return writeFrame(this.#heading(this.#announced?.length ? this.#announced : declared), 0, [], [], heap);
  }

  #declared(field: string): Type[] | undefined {
    const declared = this.schema.find(({ name }) => name === field) ??
      this.schema.find(({ name }) => name.toLowerCase() === field.toLowerCase());
    return declared && DECLARED[declared.type];
  }

  #blank(name: string, type = this.#inputTypes.get(name)?.[0] ?? types.TEXT): FrameColumn {
    const declared = this.#declared(name);
    return { name, type: declared ? declared[0] ?? types.decimalType(0, 0) : type, isBlank: true };
  }

  get #codec(): Codec {
    return this.options.compression ?? "snappy";
  }

  #heading(columns: FrameColumn[]): Heading {
    return { codec: this.#codec, columns };
  }
}
