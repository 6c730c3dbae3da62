import { heap } from "../bytes/arena.ts";
import { Batch } from "../data/batch.ts";
import type { ByteWriter } from "../bytes/bytes.ts";
import { Column, ConstantColumn, DerivedColumn } from "../data/column.ts";
import { Shape } from "../data/shape.ts";
import type { Value } from "../data/value.ts";
import { type Failure, provenanceOf, recordOf } from "./node.ts";

const FACTS = ["error", "step", "file", "line"];
const SHAPES = [Shape.of([...FACTS, "record"]), Shape.of([...FACTS, "raw"])];

/** What `errors_to` gets. Every row may have failed, so nothing is built for one until a step reads it. */
export function failureBatch(step: string, failures: readonly Failure[], mask: (text: string) => string): Batch {
  const lineage = (row: number) => provenanceOf(failures[row]);
  const columns: Record<string, Column> = {
    error: new DerivedColumn((row) => mask(failures[row].error.message)),
    step: new ConstantColumn(step),
    file: new DerivedColumn((row) => lineage(row).file ?? null),
    line: new DerivedColumn((row) => lineage(row).line ?? null),
    record: new FailedRecords(failures),
    raw: new DerivedColumn((row) => "raw" in failures[row] ? failures[row].raw : null),
  };
  const isRaw = (failure: Failure) => Number("raw" in failure);
  const shapes = SHAPES.filter((_, index) => failures.some((failure) => isRaw(failure) === index));
  return new Batch({
    rowCount: failures.length,
    shapes,
    shapeOf: shapes.length > 1 ? Int32Array.from(failures, isRaw) : undefined,
    hasFixedColumns: false,
    column: (name) => columns[name],
    lineage,
    arena: heap,
  });
}

class FailedRecords extends Column {
  constructor(readonly failures: readonly Failure[]) {
    super();
  }

  value(row: number): Value {
    return recordOf(this.failures[row]);
  }

  override writeJson(row: number, out: ByteWriter, stored: boolean): void {
    const failure = this.failures[row];
    if ("batch" in failure) failure.batch.whole().writeJson(failure.row, out, stored);
    else super.writeJson(row, out, stored);
  }
}
