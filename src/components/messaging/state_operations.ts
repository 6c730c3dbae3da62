import { show } from "../../data/json_write.ts";
import { isNumeric } from "../../data/number.ts";
import type { Value } from "../../data/value.ts";
import { ARITHMETIC } from "../../expr/arithmetic.ts";
import { RecordError } from "../../util/errors.ts";
import type { StateWrite } from "../../messaging/shared_state.ts";

/** The ways to write an entry of shared state. */
export const OPERATIONS = {
  set: (value) => value,
  merge: (value) => (old) => merged(old, value),
  increment: (value) => (old) => added(old, value),
  delete: () => undefined,
} satisfies Record<string, (value: Value) => StateWrite["to"]>;

function merged(old: Value | undefined, value: Value): Value {
  if (value instanceof Map && (old ?? value) instanceof Map) return new Map([...old as typeof value ?? [], ...value]);
  throw new RecordError(`can't merge ${show(value)} into ${show(old ?? null)}, as both must be objects`);
}

function added(old: Value | undefined, amount: Value): Value {
  if (isNumeric(amount) && isNumeric(old ?? 0)) return ARITHMETIC["+"](old ?? 0, amount);
  if (amount instanceof Map && (old ?? amount) instanceof Map) {
    const sums = new Map(old as typeof amount ?? []);
    for (const [name, each] of amount) sums.set(name, added(sums.get(name), each));
    return sums;
  }
  throw new RecordError(
    `can't add ${show(amount)} to ${show(old ?? 0)}, as both must be numbers or objects of numbers`,
  );
}
