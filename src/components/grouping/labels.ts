// A group's label is the values of its `group_by` fields as they were first spelt. The key of a plain integer, or of
// plain text that is no number, is its spelling. Only a key with another kind of part needs a label beside it: an array of
// the values, in the codec's form.

import type { Batch } from "../../data/batch.ts";
import { type ByteWriter, decodeText } from "../../bytes/bytes.ts";
import { Column } from "../../data/column.ts";
import { KEY_END } from "../../data/key.ts";
import type { Keys } from "../../data/key_table.ts";
import { Notated } from "../../data/notation.ts";
import { numberFromJson } from "../../data/number.ts";
import type { Value } from "../../data/value.ts";
import { isPlainInteger, maySpellNumber } from "../../formats/rows/numbers.ts";
import type { GroupTable } from "./group_table.ts";
import { type EncodedValues, encodeEach } from "./encoded_values.ts";

const COMMA = 0x2c, NINE = 0x39, OPEN_BRACKET = 0x5b, CLOSE_BRACKET = 0x5d;
/** The keys of numbers start with a byte up to `NINE`, and those of other values that are not text with one above this. */
const LAST_LEAD_BYTE = 0xf4;

interface Parts {
  columns: readonly Column[];
  mayHaveNotation: boolean[];
}

function isNotated(value: Value): boolean {
  return value instanceof Notated;
}

/** Empty for the rows whose key spells their values, and absent if that is every row. */
export function labelsOf({ rows, arena }: Batch, columns: readonly Column[], keys: Keys): EncodedValues | undefined {
  const parts = { columns, mayHaveNotation: columns.map((column) => column.mayHaveNotation) };
  const first = firstUnspelt(rows, parts, keys);
  if (first === rows.length) return undefined;
  return encodeEach(rows.length, (index, out) => {
    if (index < first || isSpelt(parts, rows[index], keys.view, keys.bounds[index])) return;
    for (let part = 0; part < columns.length; part++) {
      out.byte(part === 0 ? OPEN_BRACKET : COMMA);
      columns[part].writeJson(rows[index], out, true);
    }
    out.byte(CLOSE_BRACKET);
  }, arena);
}

function firstUnspelt(rows: Int32Array, parts: Parts, { view, bounds }: Keys): number {
  let index = 0;
  while (index < rows.length && isSpelt(parts, rows[index], view, bounds[index])) index++;
  return index;
}

/** Whether the key at `start` gives back the row's values. */
function isSpelt({ columns, mayHaveNotation }: Parts, row: number, view: DataView, start: number): boolean {
  for (let part = 0; part < columns.length; part++) {
    const lead = view.getUint8(start);
    if (lead > LAST_LEAD_BYTE) return false;
    if (lead > NINE && part === columns.length - 1) {
      return !isNotated(mayHaveNotation[part] && columns[part].value(row));
    }
    const end = endOfPart(view, start);
    const isLost = isPlainInteger(view, start, end)
      ? !columns[part].isPlainInteger(row) || columns[part].isRespelt(row)
      : (lead <= NINE && maySpellNumber(view, start, end)) ||
        isNotated(mayHaveNotation[part] && columns[part].value(row));
    if (isLost) return false;
    start = end + 1;
  }
  return true;
}

function endOfPart(view: DataView, at: number): number {
  while (view.getUint8(at) !== KEY_END) at++;
  return at;
}

/** A column for each `group_by` field of these groups, whose labels are in their first cell. */
export function labelColumns(table: GroupTable, ids: readonly number[], partCount: number): Column[] {
  const { cells, layout, keyView } = table, labels: (Value[] | undefined)[] = [];
  const starts = new Uint32Array(ids.length);
  for (let row = 0; row < ids.length; row++) {
    const cell = ids[row] * layout.cells;
    starts[row] = table.keyStart(ids[row]);
    labels.push(cells.length(cell) > 0 ? cells.value(cell) as Value[] : undefined);
  }
  return Array.from({ length: partCount }, (_, part) => {
    const spellings = encodeEach(ids.length, (row, out) => {
      if (labels[row]) return;
      const end = endOfPart(keyView, starts[row]);
      out.copyBytes(keyView, starts[row], end);
      starts[row] = end + 1;
    });
    return new LabelColumn(spellings, labels, part);
  });
}

class LabelColumn extends Column {
  constructor(
    readonly spellings: EncodedValues,
    readonly labels: readonly (Value[] | undefined)[],
    readonly part: number,
  ) {
    super();
  }

  value(row: number): Value {
    const label = this.labels[row], { bytes, bounds } = this.spellings;
    if (label) return label[this.part];
    const text = decodeText(bytes, bounds[row], bounds[row + 1]);
    return this.#isInteger(row) ? numberFromJson(text) : text;
  }

  override writeJson(row: number, out: ByteWriter, stored: boolean): void {
    if (this.#isInteger(row)) this.writeText(row, out);
    else super.writeJson(row, out, stored);
  }

  override writeText(row: number, out: ByteWriter): void {
    const { view, bounds } = this.spellings;
    if (this.labels[row]) super.writeText(row, out);
    else out.copyBytes(view, bounds[row], bounds[row + 1]);
  }

  #isInteger(row: number): boolean {
    const { view, bounds } = this.spellings;
    return isPlainInteger(view, bounds[row], bounds[row + 1]);
  }
}
