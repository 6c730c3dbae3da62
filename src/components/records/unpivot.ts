import { opt } from "../../contracts/options.ts";
import type { Report } from "../../contracts/output.ts";
import type { Mapper } from "../../contracts/step.ts";
import { defineStep } from "../../contracts/step_type.ts";
import { type Batch, firstRows } from "../../data/batch.ts";
import type { Cells, Spelling } from "../../data/cells.ts";
import { Column, GatheredColumn, ValueColumn } from "../../data/column.ts";
import { gather } from "../../data/gather.ts";
import type { Shape } from "../../data/shape.ts";
import { fieldOption } from "../../expr/field_name.ts";
import { listPicker, picked, refuseNested } from "../../expr/field_pattern.ts";
import { objectsOf, visitRows } from "../../expr/rows.ts";
import type { KernelArena } from "../../kernels/memory.ts";
import { RecordError, SoharaError } from "../../util/errors.ts";
import { copiesLineage } from "./expand.ts";

export default defineStep({
  kind: "transform",
  type: "unpivot",
  main: "fields",
  summary: "Turns columns into rows: a record for each of some fields, with its name and its value.",
  details: "Each new record also has the other fields. A record that gives none is filtered.",
  example: "{ unpivot: [q1, q2, price_*], name: quarter, value: sales }",
  options: {
    fields: opt.list(fieldOption(), "The top-level fields or patterns to turn. Default: all that are not in `keep`.")
      .optional(),
    keep: opt.list(fieldOption(), "The fields or patterns that stay, such as an id.").optional(),
    name: opt.text("The field that gets each name.").default("name"),
    value: opt.text("The field that gets each value.").default("value"),
    drop_nulls: opt.flag("Make no record for a null or an empty cell, as SQL's `UNPIVOT` does.").default(false),
  },
  check({ name, value, fields }) {
    if (name === value) throw new SoharaError(`name and value are both "${name}"; give one of them another name`);
    if (fields?.length === 0) throw new SoharaError("fields is empty. Name one, or leave it out to turn all");
  },
  dataflow: "flatMap",
  isStateless: true,
  create: ({ fields, keep = [], name, value, drop_nulls }): Mapper => ({
    apply(input, report) {
      refuseNested([...fields ?? [], ...keep], input);
      const listed = fields && listPicker(fields, input, report), kept = listPicker(keep, input, report);
      const turned = (shape: Shape) => without(listed?.(shape) ?? shape.names, kept(shape));
      const others = picked(objectsOf(input, report), (shape) => without(shape.names, turned(shape)));
      const batch = input.select(withoutClashes(input, others, { name, value }, report).rows);
      const { names, parents, parts, positions, emptyCount } = cellsOf(batch, turned, drop_nulls);
      report.filtered(emptyCount);
      return gather([others], parents).withLineage(copiesLineage(batch.lineage, parents, positions))
        .with(name, new NameColumn(names, parts))
        .with(value, new GatheredColumn(names.map((each) => batch.column(each)), parents, parts));
    },
  }),
});

/** Each row has one of a few names, so each name is spelt just once. */
class NameColumn extends Column {
  constructor(readonly names: string[], readonly indexes: Int32Array) {
    super();
  }

  value(row: number): string {
    return this.names[this.indexes[row]];
  }

  override cells(rows: Int32Array, arena: KernelArena, spelling: Spelling): Cells {
    const { names, indexes } = this;
    if (names.length > rows.length) return super.cells(rows, arena, spelling);
    const spelt = new ValueColumn(names).cells(firstRows(names.length), arena, spelling),
      cells = arena.uint32(2 * rows.length);
    for (let i = 0; i < rows.length; i++) {
      cells[2 * i] = spelt[2 * indexes[rows[i]]];
      cells[2 * i + 1] = spelt[2 * indexes[rows[i]] + 1];
    }
    return cells;
  }
}

function without(names: readonly string[], others: readonly string[]): string[] {
  return [...new Set(names).difference(new Set(others))];
}

/** Fails the records in which a field that stays would be overwritten. */
function withoutClashes(input: Batch, others: Batch, targets: Record<string, string>, report: Report): Batch {
  const clashes = Object.entries(targets).filter(([, field]) => others.has(field));
  if (clashes.length === 0) return others;
  return visitRows(input.select(others.rows), report, (row) => {
    const [option, field] = clashes.find(([, field]) => others.shape(row).has(field)) ?? [];
    if (option) throw new RecordError(`the record already has a field "${field}". Give \`${option}\` another name`);
  });
}

/** For each cell that becomes a record: its row, the index of its field in `names`, and its place among the row's. */
function cellsOf(batch: Batch, turned: (shape: Shape) => string[], dropsNulls: boolean) {
  const { rows, backing: { shapes, shapeOf } } = batch, indexes = new Map<string, number>();
  const partsByShape = shapes.map((shape) => turned(shape).map((name) => indexes.getOrInsert(name, indexes.size)));
  const names = [...indexes.keys()], columns = dropsNulls ? names.map((name) => batch.column(name)) : [];
  let most = 0, count = 0, emptyCount = 0;
  for (let i = 0; i < rows.length; i++) most += partsByShape[shapeOf ? shapeOf[rows[i]] : 0].length;
  const [parents, parts, positions] = [0, 1, 2].map(() => batch.arena.int32(most));
  for (let i = 0; i < rows.length; i++) {
    const row = rows[i], own = partsByShape[shapeOf ? shapeOf[row] : 0], first = count;
    for (let position = 0; position < own.length; position++) {
      if (dropsNulls && columns[own[position]].isMissing(row)) continue;
      parents[count] = row;
      parts[count] = own[position];
      positions[count++] = position;
    }
    if (count === first) emptyCount++;
  }
  return { names, parents: parents.subarray(0, count), parts: parts.subarray(0, count), positions, emptyCount };
}
