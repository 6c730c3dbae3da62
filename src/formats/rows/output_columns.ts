import type { Batch } from "../../data/batch.ts";
import type { Column } from "../../data/column.ts";
import { RecordError } from "../../util/errors.ts";
import { show } from "../../data/json_write.ts";
import { Shape } from "../../data/shape.ts";
import type { Report } from "../../contracts/output.ts";
import { typeName, type Value } from "../../data/value.ts";

/** The columns of a tabular output: those that the user chose, else the input's, else those of the first records. */
export class OutputColumns {
  /** Unset until a record has come, unless the user chose them. */
  names?: readonly string[];
  /** The columns of input that has had no records so far. */
  #announced?: readonly string[];

  /** Fields that are not among the `chosen` columns are left out. */
  constructor(readonly chosen?: readonly string[]) {
    this.names = chosen;
  }

  /** The names to write, also where no record came. */
  get header(): readonly string[] | undefined {
    return this.names ?? this.#announced;
  }

  /** The fields of a batch that have no column, once the columns are settled and unless the user chose them. */
  lacking(batch: Batch): string[] {
    if (this.chosen || !this.names || batch.size === 0) return [];
    const written = new Set(this.names.map((name) => batch.match(name)));
    const isLacking = (name: string) => !written.has(name);
    return batch.backing.shapes.some(({ names }) => names.some(isLacking)) ? fieldsOf(batch).filter(isLacking) : [];
  }

  /** Fails the records that would lose a field, and gives the rest with their columns in order. */
  fit(batch: Batch, report: Report): { batch: Batch; columns: Column[] } {
    const { shapes, shapeOf, hasFixedColumns } = batch.backing;
    if (hasFixedColumns) this.#announced ??= shapes[0].names;
    if (batch.size === 0) return { batch, columns: [] };
    const names = this.names ?? fieldsOf(batch),
      fields = names.map((name) => this.chosen ? batch.resolve(name) : batch.match(name));
    const written = new Set(fields);
    const lost = shapes.map((shape) => this.chosen ? undefined : shape.names.find((name) => !written.has(name)));
    const allFit = lost.every((name) => name === undefined) && !shapes.includes(Shape.BARE);
    const fitting = allFit ? batch : batch.where((row) => {
      const name = lost[shapeOf?.[row] ?? 0];
      if (name === undefined && batch.shape(row) !== Shape.BARE) return true;
      const problem = name === undefined ? notAnObject(batch.record(row)) : hasNoColumn(name);
      report.fail(batch, row, new RecordError(problem));
      return false;
    });
    if (fitting.size > 0) this.names = names;
    return { batch: fitting, columns: fields.map((name) => batch.column(name)) };
  }
}

/**
 * For an output whose columns are final once they are settled. Where no record has a field, the empty ones are left out, as
 * they have no row before there are columns, and would settle that there are none.
 */
export function withoutEmptyStart(batch: Batch, report: Report): Batch {
  if (fieldsOf(batch).length > 0) return batch;
  const rest = batch.where((row) => batch.shape(row) === Shape.BARE);
  report.filtered(batch.size - rest.size);
  return rest;
}

/** In the order in which they first come. */
function fieldsOf({ rows, backing: { shapes, shapeOf } }: Batch): string[] {
  const used = shapeOf ? new Set(Array.from(rows, (row) => shapes[shapeOf[row]])) : shapes;
  return [...new Set([...used].flatMap((shape) => shape.names))];
}

function notAnObject(record: Value): string {
  return `a table row must be an object, but this record is ${typeName(record)}; give it a field with \`map\``;
}

function hasNoColumn(name: string): string {
  return `the field ${show(name)} has no column, as the header and the first records did not have it. ` +
    "List all fields under `columns`, or write a new CSV file, which gains columns as they come";
}
