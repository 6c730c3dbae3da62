import { Batch } from "../../data/batch.ts";
import { ValueColumn } from "../../data/column.ts";
import { RecordError } from "../../util/errors.ts";
import { gather } from "../../data/gather.ts";
import type { Lineage } from "../../data/lineage.ts";
import type { Mapper } from "../../contracts/step.ts";
import type { Value } from "../../data/value.ts";
import type { Compiled } from "../../expr/compile.ts";
import { isBlank, notAnArray } from "../../expr/convert.ts";
import { type FieldName, nameIn } from "../../expr/field_name.ts";
import { objectsOf, visitRows } from "../../expr/rows.ts";
import { assigned, setField } from "./edit.ts";

/** Makes a record of each item: a copy of its record with the item as the field `as`, or else the item alone. */
export function expander(array: Compiled, as: FieldName | undefined, maxItems = Infinity): Mapper {
  return {
    apply(input, report) {
      const batch = as ? objectsOf(input, report) : input;
      const evaluate = array.bind(batch, report), target = as && nameIn(batch, as);
      const items: Value[] = [], parents: number[] = [], positions: number[] = [];
      let emptyCount = 0;
      visitRows(batch, report, (row) => {
        const list = itemsOf(evaluate(row), array.source, maxItems);
        if (list.length === 0) emptyCount++;
        // A target that can't be set must fail the record once, and not each of its copies.
        else if (target?.keys.length) {
          assigned(batch.column(batch.match(target.root!)).value(row), target.keys, null, target);
        }
        for (let position = 0; position < list.length; position++) {
          items.push(list[position]);
          parents.push(row);
          positions.push(position);
        }
      });
      report.filtered(emptyCount);
      const lineage = copiesLineage(batch.lineage, parents, positions);
      if (!as) return Batch.of(items, lineage);
      const copies = gather([batch], new Int32Array(parents)).withLineage(lineage);
      return setField(copies, as, new ValueColumn(items), report);
    },
  };
}

/** Row `i` is the copy at `positions[i]` of the row `parents[i]`. */
export function copiesLineage(lineage: Lineage, parents: ArrayLike<number>, positions: ArrayLike<number>): Lineage {
  return (row) => {
    const parent = lineage(parents[row]);
    return { ...parent, path: [...parent.path ?? [], positions[row]] };
  };
}

function itemsOf(value: Value, source: string, maxItems: number): Value[] {
  if (isBlank(value)) return [];
  if (!Array.isArray(value)) throw new RecordError(`in \`${source}\`: ${notAnArray(value).message}`);
  if (value.length <= maxItems) return value;
  throw new RecordError(`\`${source}\` has ${value.length} items, and max_iterations is ${maxItems}`);
}
