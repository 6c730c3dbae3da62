import type { Report } from "../../contracts/output.ts";
import { Batch } from "../../data/batch.ts";
import { ValueColumn } from "../../data/column.ts";
import { gather } from "../../data/gather.ts";
import type { Value } from "../../data/value.ts";

/** What a call gave for the record at this index of a batch. */
export interface Reply {
  index: number;
  value: Value;
  /** How many items of the same record were in earlier replies. */
  skipped?: number;
}

export function recordsOf(value: Value): Value[] {
  return Array.isArray(value) ? value : value === null ? [] : [value];
}

export function extended(batch: Batch, replies: Reply[], field: string): Batch {
  const records = gather([batch], Int32Array.from(replies, ({ index }) => batch.rows[index]));
  return records.with(records.match(field), new ValueColumn(replies.map(({ value }) => value)));
}

/** An item's id is that of its record and its place in the list. A reply that is no list keeps the record's id. */
export function replaced(batch: Batch, replies: Reply[], out: Report): Batch {
  const records: Value[] = [], parents: number[] = [], places: (number | undefined)[] = [];
  for (const { index, value, skipped = 0 } of replies) {
    const items = recordsOf(value);
    if (items.length + skipped === 0) out.filtered(1);
    items.forEach((item, place) => {
      records.push(item);
      parents.push(batch.rows[index]);
      places.push(Array.isArray(value) ? skipped + place : undefined);
    });
  }
  return Batch.of(records, (row) => {
    const parent = batch.lineage(parents[row]), place = places[row];
    return place === undefined ? parent : { ...parent, path: [...parent.path ?? [], place] };
  });
}
