import { opt } from "../../contracts/options.ts";
import type { Mapper } from "../../contracts/step.ts";
import { defineStep } from "../../contracts/step_type.ts";
import { type Batch, firstRows } from "../../data/batch.ts";
import { type Column, DerivedColumn, GatheredColumn } from "../../data/column.ts";
import { reshaped } from "../../data/layouts.ts";
import type { Shape } from "../../data/shape.ts";
import { fieldOption } from "../../expr/field_name.ts";
import { listPicker } from "../../expr/field_pattern.ts";
import { rowsOutside } from "../../expr/rows.ts";
import { RecordError } from "../../util/errors.ts";
import { MAX_DEPTH } from "../../util/limits.ts";
import { separatorOption } from "./nesting.ts";

export default defineStep({
  kind: "transform",
  type: "unflatten",
  main: "fields",
  summary: "Turns fields such as `user.name` and `user.age` into an object `user`.",
  details: "It undoes `flatten`. A name with an empty part, such as `No.`, stays as it is. Where a record has both " +
    "`user` and `user.name`, the one that is not empty wins, and the record fails if neither is.",
  example: "unflatten: [user.*, address.*]",
  options: {
    fields: opt.list(fieldOption(), "The fields or patterns to nest. Default: all.").optional(),
    separator: separatorOption,
    arrays: opt.flag("Make an array of fields that count from 0, such as `tags.0` and `tags.1`.").default(false),
  },
  isStateless: true,
  create: ({ fields, separator, arrays }): Mapper => ({
    apply(input, report) {
      const listed = fields && listPicker(fields, input, report), nesting = new Nesting(input, arrays);
      const nested = reshaped(input, (shape) => {
        const chosen = new Set(listed?.(shape) ?? shape.names), root = newBranch();
        for (const name of shape.names) {
          const parts = chosen.has(name) ? name.split(separator) : [name];
          const path = parts.includes("") || parts.length >= MAX_DEPTH ? [name] : parts;
          path.reduce(({ members }, part) => members.getOrInsertComputed(part, newBranch), root).field = name;
        }
        return nesting.layoutOf(root, shape);
      });
      const failed = [...nesting.failures.keys()].sort((a, b) => a - b);
      for (const row of failed) report.fail(input, row, nesting.failures.get(row)!);
      return rowsOutside(nested, failed);
    },
  }),
});

/** A place in the nested record: the flat field that belongs there, and the places within it. */
interface Branch {
  field?: string;
  members: Map<string, Branch>;
}

function newBranch(): Branch {
  return { members: new Map() };
}

function fieldsIn({ members }: Branch): string[] {
  return [...members.values()].flatMap((member) => [member.field ?? [], fieldsIn(member)].flat());
}

/** Makes the columns of the objects in one batch. */
class Nesting {
  readonly failures = new Map<number, RecordError>();
  /** By the fields in them. Records of several shapes then share a column, which is faster to write. */
  readonly #objects = new Map<string, Column>();

  constructor(readonly batch: Batch, readonly makesArrays: boolean) {}

  layoutOf({ members }: Branch, shape: Shape, depth = 0): Map<string, Column> {
    return new Map(Array.from(members, ([name, member]) => [name, this.#columnOf(member, shape, depth)]));
  }

  #columnOf(branch: Branch, shape: Shape, depth: number): Column {
    const { batch } = this, { field, members } = branch;
    if (members.size === 0) return batch.column(field!);
    const layout = this.layoutOf(branch, shape, depth + 1), inner = fieldsIn(branch);
    const make = () => this.#objectOf(layout), isMixed = inner.length > leafCount(branch);
    const object = isMixed ? make() : this.#objects.getOrInsertComputed(JSON.stringify([depth, inner]), make);
    if (field === undefined) return object;

    const own = batch.column(field), isOwn = new Int32Array(batch.backing.rowCount);
    for (const row of batch.rows) {
      if (batch.shape(row) !== shape) continue;
      const filled = inner.find((name) => !batch.column(name).isMissing(row));
      if (filled === undefined) isOwn[row] = 1;
      else if (!own.isMissing(row)) {
        this.failures.set(row, new RecordError(`both "${field}" and "${filled}" have a value; rename one of them`));
      }
    }
    return new GatheredColumn([object, own], firstRows(isOwn.length), isOwn);
  }

  #objectOf(layout: Map<string, Column>): Column {
    const items = this.makesArrays ? Array.from(layout.keys(), (_, index) => layout.get(String(index))) : [undefined];
    if (items.includes(undefined)) return this.batch.project(layout).whole();
    return new DerivedColumn((row) => items.map((item) => item!.value(row)));
  }
}

/** Fewer than the fields in it, if one of those is both a value and an object. Such a column suits only one shape. */
function leafCount({ members }: Branch): number {
  return members.values().reduce((sum, member) => sum + (leafCount(member) || 1), 0);
}
