import type { PlanStep } from "../../contracts/plan.ts";
import { Batch } from "../../data/batch.ts";
import { toText } from "../../data/json_write.ts";
import type { Fields, Value } from "../../data/value.ts";
import { parseFieldName } from "../../expr/field_name.ts";
import { get } from "../../expr/operators.ts";
import { givenLineage } from "../../library/stand_ins.ts";
import { UsageError } from "../../util/errors.ts";

const META = "$meta";

/** The records that a test gives a source. Their metadata is the trigger's own, the `key_field`'s key, and their `$meta`. */
export function inputOf(step: PlanStep, given: Value[]): Batch {
  const lineage = givenLineage(step.id, 0), metadata = given.map((record) => metadataOf(step, record));
  const records = given.map((record) =>
    record instanceof Map ? new Map(record.entries().filter(([name]) => name !== META)) : record
  );
  return Batch.of(records, (row) => ({ ...lineage(row), metadata: metadata[row] }));
}

function metadataOf({ trigger, options }: PlanStep, record: Value): Fields | undefined {
  const metadata: Fields = new Map(trigger?.metadata), own = get(record, META) ?? new Map();
  if (!(own instanceof Map)) throw new UsageError(`${META} takes a mapping, as in {${META}: {key: a}}`);
  if (typeof options.key_field === "string") {
    const { root, keys } = parseFieldName(options.key_field);
    const key = get(record, options.key_field) ?? [root ?? null, ...keys].reduce<Value>(get, record);
    if (key !== null) metadata.set("key", toText(key));
  }
  for (const [name, value] of own) metadata.set(name, value);
  return metadata.size > 0 ? metadata : undefined;
}
