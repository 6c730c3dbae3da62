import { opt } from "../../contracts/options.ts";
import type { Report } from "../../contracts/output.ts";
import type { Mapper } from "../../contracts/step.ts";
import { defineStep } from "../../contracts/step_type.ts";
import { Batch } from "../../data/batch.ts";
import type { Column, Objects } from "../../data/column.ts";
import { type Layout, withLayouts } from "../../data/layouts.ts";
import { Shape } from "../../data/shape.ts";
import type { Fields, Value } from "../../data/value.ts";
import { fieldOption } from "../../expr/field_name.ts";
import { listPicker } from "../../expr/field_pattern.ts";
import { visitRows } from "../../expr/rows.ts";
import { RecordError } from "../../util/errors.ts";
import { separatorOption } from "./nesting.ts";

export default defineStep({
  kind: "transform",
  type: "flatten",
  main: "fields",
  summary: "Turns nested objects into fields such as `user.name`, as a table needs them.",
  details: "An empty object or array stays as it is. A record fails if two of its values would get one name.",
  example: "flatten: { separator: _ }",
  options: {
    fields: opt.list(fieldOption(), "The top-level fields or patterns to flatten. Default: all.").optional(),
    separator: separatorOption,
    arrays: opt.flag("Flatten arrays too, to `tags.0` and `tags.1`.").default(false),
  },
  isStateless: true,
  create: ({ fields, separator, arrays }): Mapper => ({
    apply(batch, report) {
      const listed = fields && listPicker(fields, batch, report), byShape = new Map<Shape, Set<string>>();
      const chosen = (shape: Shape) =>
        byShape.getOrInsertComputed(shape, () => new Set(listed?.(shape) ?? shape.names));
      const settings = { chosen, separator, arrays };
      return (arrays ? undefined : byColumns(batch, settings)) ?? byValues(batch, settings, report);
    },
  }),
});

interface Settings {
  chosen(shape: Shape): ReadonlySet<string>;
  separator: string;
  arrays: boolean;
}

/** Each column and each layout costs work over all rows. Where names are ids, there are about as many as rows. */
const MOST_COLUMNS = 2000, MOST_LAYOUTS = 256;

/** A field at any depth, with the objects that it has in some rows. */
interface Member {
  column: Column;
  objects?: Objects;
  members: Map<string, Member>;
}

/** Decodes nothing where the columns know their objects. It gives `undefined` for records that are too irregular. */
function byColumns(batch: Batch, { chosen, separator }: Settings): Batch | undefined {
  const { rows, backing: { shapes, shapeOf, rowCount } } = batch, all: Member[] = [];
  if (rows.length === 0) return withOpenColumns(batch);
  const memberOf = (column: Column, isChosen = true): Member => {
    const objects = isChosen && all.length < MOST_COLUMNS ? column.objectShapes(rows, rowCount) : undefined;
    const member: Member = { column: objects?.column ?? column, objects, members: new Map() };
    all.push(member);
    for (const name of namesOf(objects?.shapes ?? [])) {
      if (all.length < MOST_COLUMNS) member.members.set(name, memberOf(member.column.child(name)));
    }
    return member;
  };
  if (shapes.length > MOST_LAYOUTS) return undefined;
  const top = new Map(Array.from(namesOf(shapes), (name) => {
    return [name, memberOf(batch.column(name), shapes.some((shape) => chosen(shape).has(name)))];
  }));
  const partitions = all.flatMap(({ objects }) => objects ?? []);
  if (partitions.length === 0 && all.length < MOST_COLUMNS) return withOpenColumns(batch);
  const groups = all.length < MOST_COLUMNS && groupRows(rows, rowCount, [{ shapes, shapeOf }, ...partitions]);
  if (!groups) return undefined;

  let hasClash = false;
  const layouts = groups.samples.map((row): Layout => {
    const shape = batch.shape(row), fields = new Map<string, Column>();
    const add = (name: string, { column, objects, members }: Member, isChosen = true) => {
      const inner = isChosen && objects ? objects.shapes[objects.shapeOf?.[row] ?? 0].names : [];
      for (const part of inner) add(name + separator + part, members.get(part)!);
      if (inner.length > 0) return;
      hasClash ||= fields.has(name);
      fields.set(name, column);
    };
    for (const name of shape.names) add(name, top.get(name)!, chosen(shape).has(name));
    return shape === Shape.BARE ? undefined : fields;
  });
  return hasClash ? undefined : withOpenColumns(withLayouts(batch, layouts, groups.groupOf));
}

/** Another batch of the same table may have objects with other members, so a name that this one lacks is no mistake. */
function withOpenColumns(batch: Batch): Batch {
  return new Batch({ ...batch.backing, hasFixedColumns: false, column: (name) => batch.column(name) }, batch.rows);
}

function namesOf(shapes: readonly Shape[]): Set<string> {
  return new Set(shapes.flatMap(({ names }) => names));
}

/** Numbers the groups of rows that have the same shape in every partition, and gives one row of each. */
function groupRows(rows: Int32Array, rowCount: number, partitions: Omit<Objects, "column">[]) {
  const groupOf = new Int32Array(rowCount);
  let samples = [rows[0]];
  for (const { shapes: { length }, shapeOf } of partitions) {
    if (!shapeOf) continue;
    const numbers = new Int32Array(samples.length * length);
    samples = [];
    for (let i = 0; i < rows.length; i++) {
      const row = rows[i];
      groupOf[row] = (numbers[groupOf[row] * length + shapeOf[row]] ||= samples.push(row)) - 1;
    }
    if (samples.length > MOST_LAYOUTS) return undefined;
  }
  return { groupOf, samples };
}

function byValues(batch: Batch, { chosen, separator, arrays }: Settings, report: Report): Batch {
  const records = new Array<Value>(batch.backing.rowCount).fill(null);
  const { rows } = visitRows(batch, report, (row) => {
    const record = batch.record(row), fields: Fields = new Map();
    const add = (name: string, value: Value, isChosen = true) => {
      const inner = isChosen && (value instanceof Map || arrays && Array.isArray(value)) ? [...value.entries()] : [];
      for (const [part, member] of inner) add(name + separator + part, member);
      if (inner.length > 0) return;
      if (fields.has(name)) throw new RecordError(`two values would be named "${name}"; give another \`separator\``);
      fields.set(name, value);
    };
    if (record instanceof Map) record.forEach((value, name) => add(name, value, chosen(batch.shape(row)).has(name)));
    records[row] = record instanceof Map ? fields : record;
  });
  return Batch.of(records, batch.lineage).select(rows);
}
