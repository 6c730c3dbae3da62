import type { StepContext } from "../../contracts/context.ts";
import { memoryOptions } from "../../contracts/memory_limits.ts";
import { type Checked, opt } from "../../contracts/options.ts";
import type { Report } from "../../contracts/output.ts";
import type { Mapper, Operator } from "../../contracts/step.ts";
import { defineStep } from "../../contracts/step_type.ts";
import type { Batch } from "../../data/batch.ts";
import { type Column, ConstantColumn } from "../../data/column.ts";
import { reshaped } from "../../data/layouts.ts";
import { type FieldName, fieldOption } from "../../expr/field_name.ts";
import { listPicker, refuseNested, topLevel } from "../../expr/field_pattern.ts";
import { keyOption } from "../../expr/selector.ts";
import { SoharaError } from "../../util/errors.ts";
import { fillDown, fillWith } from "./blanks.ts";
import { Partitions } from "./partitions.ts";

const options = {
  fields: opt.list(fieldOption(), "The top-level fields or patterns to fill. Default: all that a record has.")
    .optional(),
  value: opt.value("What a blank becomes. With `down`, only one that has no value above it.").optional(),
  down: opt.flag("A blank gets the last value above it. Default: true unless there is a `value`.").optional(),
  by: opt.list(keyOption(), "Fill down only from records with the same values of these fields or expressions.")
    .optional(),
  ...memoryOptions,
};

type Options = Checked<typeof options>;

export default defineStep({
  kind: "transform",
  type: "fill",
  main: "fields",
  summary: "Fills blanks with the last value above them, or with a fixed one.",
  details:
    "A blank is `null`, an empty text, or a named field that a record lacks. It streams, and under `serve` the " +
    "last values outlive events and restarts.",
  example: "{ type: fill, fields: [city, price_*], by: country }",
  options,
  check(checked) {
    if (checked.fields?.length === 0) {
      throw new SoharaError("fields is empty. Name a field, or leave it out to fill all");
    }
    if (isDown(checked)) return;
    if (checked.value === undefined) {
      throw new SoharaError('with "down: false" there is nothing to fill in. Add "value"');
    }
    if (checked.by) throw new SoharaError('"by" does nothing for a fixed value. Remove it, or add "down: true"');
  },
  isStateless: (checked) => !isDown(checked),
  keyedBy: (checked) => isDown(checked) ? { option: "by", keys: checked.by ?? [] } : undefined,
  needsWholeRun: isDown,
  create(checked, context): Mapper | Operator {
    if (isDown(checked)) return createFillDown(checked, context);
    const { fields, value } = checked;
    return { apply: (batch, report) => fillEach(batch, fields, report, (rows, name) => fillWith(rows, name, value!)) };
  },
});

function isDown({ down, value }: Options): boolean {
  return down ?? value === undefined;
}

/** A partition is that of one key and one field. */
function createFillDown({ fields, value, by = [], ...limits }: Options, context: StepContext): Operator {
  const partitions = new Partitions({ by, layout: { numbers: 0, cells: 1 }, limits }, context);
  return {
    keepsNoBatch: true,
    open: () => partitions.restore(),
    process(input, out) {
      const { batch, columns } = partitions.readKeys(input, out);
      const filled = fillEach(batch, fields, out, (rows, name) => {
        const ids = partitions.open(rows, [new ConstantColumn(name), ...columns]);
        return fillDown(rows, name, ids, partitions.table, value);
      });
      partitions.checkMemory("or fill by fewer keys");
      return out.emit(filled);
    },
    save: () => partitions.save(),
  };
}

/** `fill` gets each field with the rows in which it is to be filled, and gives its new column. */
function fillEach(
  batch: Batch,
  fields: FieldName[] = [topLevel("*")],
  report: Report,
  fill: (rows: Batch, name: string) => Column,
): Batch {
  refuseNested(fields, batch);
  const { shapes, shapeOf } = batch.backing, pick = listPicker(fields, batch, report), picks = shapes.map(pick);
  const rowsByName = new Map(picks.flat().map((name): [string, number[]] => [name, []]));
  const isInAll = picks.every(({ length }) => length === rowsByName.size);
  if (!isInAll) {
    for (const row of batch.rows) {
      for (const name of picks[shapeOf![row]]) rowsByName.get(name)!.push(row);
    }
  }
  const filled = new Map(Array.from(rowsByName, ([name, rows]) => {
    return [name, fill(isInAll ? batch : batch.select(Int32Array.from(rows)), name)];
  }));
  return reshaped(batch, (shape) => {
    return new Map([...shape.names, ...pick(shape)].map((name) => [name, filled.get(name) ?? batch.column(name)]));
  });
}
