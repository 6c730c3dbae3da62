import { heap, ReusedArena } from "../../bytes/arena.ts";
import type { Batch } from "../../data/batch.ts";
import type { Report } from "../../contracts/output.ts";
import type { Encoder } from "../format.ts";
import { plainFraming } from "../rows/framing.ts";
import type { WriteOptions } from "../options.ts";
import { OutputColumns } from "../rows/output_columns.ts";
import { buildColumn, copyColumn } from "./build.ts";
import { type Heading, writeFrame } from "./frames.ts";
import { rareFields } from "./sparse.ts";
import * as types from "./types.ts";
import type { Type } from "./types.ts";
import { NO_BYTES, type Vector } from "./vector.ts";
import { VectorColumn } from "./vector_column.ts";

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
  announced: Heading["columns"];
  inputTypes: [string, Type[]][];
}

/** For the vectors of one batch, until they are in its frame. */
const room = new ReusedArena();

/** Encodes records as the frames of a spool, from which `assemble` makes the file. */
export class ParquetEncoder implements Encoder {
  readonly begin: Encoder["begin"] = plainFraming.begin;
  /** The columns of the first batch, for a file that gets no record. */
  #announced?: Heading["columns"];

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
      return this.#blank(name, column instanceof VectorColumn ? column.type : undefined);
    });
    if (batch.size === 0) return NO_BYTES;
    room.reset();
    const vectors: Vector[] = [], originals: Vector[] = [], rare = rareFields(batch, names);
    const described = names.map((name, index) => {
      const { batch: part = batch, places } = rare.get(name) ?? {};
      const built = copyColumn(part, columns[index], room) ??
        buildColumn(part, columns[index], this.#declared(name) ?? this.#inputTypes.get(name) ?? [], room);
      if (!built) return this.#blank(name);
      vectors.push(built.vector, ...places ? [places] : []);
      if (built.originals) originals.push(built.originals, ...places ? [places] : []);
      return { name, type: built.type, hasOriginals: built.originals !== undefined, isRare: places && true };
    });
    return writeFrame(this.#heading(described), batch.size, vectors, originals, batch.arena);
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

  #blank(name: string, type = this.#inputTypes.get(name)?.[0] ?? types.TEXT): Heading["columns"][number] {
    const declared = this.#declared(name);
    return { name, type: declared ? declared[0] ?? types.decimalType(0, 0) : type, isBlank: true };
  }

  #heading(columns: Heading["columns"]): Heading {
    return { codec: this.options.compression ?? "snappy", columns };
  }
}
