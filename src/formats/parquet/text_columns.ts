import type { Arena } from "../../bytes/arena.ts";
import { ByteWriter, decodeText } from "../../bytes/bytes.ts";
import { GatheredColumn, type Needle } from "../../data/column.ts";
import { RecordError } from "../../util/errors.ts";
import { parseJson } from "../../data/json_read.ts";
import { KEY_END } from "../../data/key.ts";
import type { Value } from "../../data/value.ts";
import { QUOTE } from "../format.ts";
import { BACKSLASHES, endOfPlain, sameBytes } from "../rows/words.ts";
import type { Speller } from "./spelling.ts";
import type { Leaf } from "./types.ts";
import { isNullAt, type Vector } from "./vector.ts";
import { VectorColumn } from "./vector_column.ts";

/** Values that are text, which `writeText` gives without making a string. */
abstract class Strings extends VectorColumn<Leaf> {
  override number(): number {
    return NaN;
  }

  override writeJson(row: number, out: ByteWriter, stored: boolean): void {
    if (this.isNull(row)) return out.text("null");
    const start = out.at;
    out.byte(QUOTE);
    this.writeText(row, out);
    if (endOfPlain(out.view, start + 1, out.at, BACKSLASHES) >= out.at) return out.byte(QUOTE);
    out.at = start;
    super.writeJson(row, out, stored);
  }

  override writeKey(row: number, out: ByteWriter): void {
    if (this.isNull(row)) return super.writeKey(row, out);
    this.writeText(row, out);
    out.byte(KEY_END);
  }
}

export class Texts extends Strings {
  /** By output. A batch that is split among many files is asked once for each. */
  protected present(row: number): Value {
    const { values, offsets } = this.vector;
    return decodeText(values, offsets[row], offsets[row + 1]);
  }

  override isText(row: number, needle: Needle): boolean {
    if (!needle.isPlain) return super.isText(row, needle);
    const { offsets } = this.vector;
    return offsets[row + 1] - offsets[row] === needle.length && !isNullAt(this.vector, row) &&
      sameBytes(this.view, offsets[row], needle.view, needle.length);
  }

  override writeText(row: number, out: ByteWriter): void {
    const { offsets } = this.vector;
    if (offsets[row + 1] > offsets[row]) out.copyText(this.view, offsets[row], offsets[row + 1]);
  }
}

/** Text that stays in its dictionary. `codes` are the rows of that. */
export class CodedTexts extends GatheredColumn {
  readonly #entries: Texts;

  constructor(type: Leaf, entries: Vector, codes: Int32Array, readonly arena: Arena) {
    const texts = new Texts(type, entries);
    super([texts], codes);
    this.#entries = texts;
  }

  override isText(row: number, needle: Needle): boolean {
    return this.#entries.isText(this.rows[row], needle);
  }
}

const spelling = new ByteWriter();

export class Spelt extends Strings {
  constructor(type: Leaf, vector: Vector, readonly spell: Speller) {
    super(type, vector);
  }

  protected present(row: number): Value {
    spelling.at = 0;
    this.writeText(row, spelling);
    return decodeText(spelling.bytes, 0, spelling.at);
  }

  override writeText(row: number, out: ByteWriter): void {
    if (!isNullAt(this.vector, row)) this.spell(this.view, this.startOf(row), this.startOf(row + 1), out);
  }
}

/** No writer checks that such a column holds JSON, so a cell that does not stays text. */
export class JsonTexts extends VectorColumn<Leaf> {
  protected present(row: number): Value {
    const start = this.startOf(row), end = this.startOf(row + 1);
    try {
      return parseJson(this.vector.values.slice(start, end));
    } catch (error) {
      if (error instanceof RecordError) return decodeText(this.vector.values, start, end);
      throw error;
    }
  }

  override isNull(row: number): boolean {
    return this.value(row) === null;
  }
}
