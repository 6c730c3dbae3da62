import { decodeValue, encodeValue } from "../../data/codec.ts";
import { parseJson } from "../../data/json_read.ts";
import type { StepState } from "../../contracts/state.ts";
import type { Fields, Value } from "../../data/value.ts";

type Change = [path: string[], value?: Value];

/**
 * A script's `ctx.state` as of its last delivered call, for checkpoints and for the next sandbox. It shares no value
 * with anything else, which is why it may be changed in place.
 */
export class StateCopy {
  readonly fields: Fields;

  constructor(readonly state: StepState) {
    this.fields = decodeValue(encodeValue(new Map(state.values))) as Fields;
  }

  apply(changes: string): void {
    for (const [path, value] of parseJson(changes, true) as Change[]) {
      const parent = path.slice(0, -1).reduce(childOf, this.fields);
      if (parent instanceof Map) setField(parent, path.at(-1)!, value);
      else if (Array.isArray(parent)) setItem(parent, path.at(-1)!, value);
      const changed = this.fields.get(path[0]);
      if (changed === undefined) this.state.delete(path[0]);
      else this.state.set(path[0], changed);
    }
  }
}

/** The path of a change may not exist yet. A later change of the same call then sets it, with its whole value. */
function childOf(parent: Value | undefined, key: string): Value | undefined {
  return parent instanceof Map ? parent.get(key) : Array.isArray(parent) ? parent[Number(key)] : undefined;
}

function setField(fields: Fields, name: string, value: Value | undefined): void {
  if (value === undefined) fields.delete(name);
  else fields.set(name, value);
}

/** A call's change of `length` comes before those of the items. */
function setItem(items: Value[], key: string, value: Value | undefined): void {
  const { length } = items;
  if (key === "length") {
    items.length = Number(value);
    items.fill(null, length);
  } else if (Number(key) < length) items[Number(key)] = value ?? null;
}
