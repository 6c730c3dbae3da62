import { Batch } from "../../data/batch.ts";
import type { ByteWriter } from "../../bytes/bytes.ts";
import { Column, DerivedColumn, NULL_COLUMN } from "../../data/column.ts";
import { RecordError, SoharaError } from "../../util/errors.ts";
import { show } from "../../data/json_write.ts";
import { memoryOptions } from "../../contracts/memory_limits.ts";
import { opt } from "../../contracts/options.ts";
import type { Shape } from "../../data/shape.ts";
import type { StepState } from "../../contracts/state.ts";
import { defineStep } from "../../contracts/step_type.ts";
import type { Report } from "../../contracts/output.ts";
import type { Value } from "../../data/value.ts";
import { type Key, nameIn } from "../../expr/field_name.ts";
import { recordWriter } from "../../formats/json/encoder.ts";
import { fieldsBeside, keyColumns, type KeyNames, onOption } from "./key_fields.ts";
import { withinEvents } from "./row_store.ts";
import type { MatchFlags } from "./match_flags.ts";
import { MatchedColumn, matchedRows } from "./matched_column.ts";
import { allPairs, onlyMatched } from "./pairs.ts";
import { type Combiner, EventHashJoin, HashJoin, type Table } from "./hash_join.ts";

const HOWS = ["left", "inner", "right", "outer"] as const;

export default defineStep({
  kind: "transform",
  type: "join",
  main: "with",
  summary: "Adds to each record the fields of the matching rows of a file or another step.",
  details: `A record leaves once for each match, in input order. Unmatched rows of \`with\` follow at the end, under
\`right\` and \`outer\`. The side that has no match is filled with nulls. \`with\` is held in memory, so make it the smaller
side. Under \`serve\` a file is read again whenever it is saved, while a step is joined within each event.`,
  example: "{ type: join, with: customers.csv, on: { customer_id: id } }",
  options: {
    with: opt.input("The right side: a file, or the id of a step."),
    on: onOption,
    how: opt.choice(
      HOWS,
      "Whose unmatched records are kept: the flow's (the default), nobody's, those of `with`, or both.",
    )
      .optional(),
    type: opt.choice(HOWS, "Another name for `how`, which can stand only under `config`.").optional(),
    as: opt.text("Nests the right row, or null, in this field. Without it, a field on both sides is an error.")
      .optional(),
    ...memoryOptions,
  },
  check({ how, type }) {
    if (how && type) throw new SoharaError("`type` under `config` is another name for `how`; keep one of them");
  },
  isStateless: true,
  create: (options, context) => new HashJoin(options, new LookupJoin(options, context.state), context),
  createStreaming: (options, context) =>
    withinEvents(context, (context) => new EventHashJoin(options, new LookupJoin(options, context.state), context)),
});

/** The state entry with the fields of the first left record, which are null in a result that has no left side. */
const LEFT_FIELDS = "left fields";

type How = typeof HOWS[number];

class LookupJoin implements Combiner {
  readonly on: KeyNames;
  readonly as?: string;
  readonly keepsRest: boolean;
  readonly #keepsLeft: boolean;
  /** By table. */
  readonly #added = new WeakMap<Batch, Map<string, Column>>();

  constructor(
    { on, as, type, how = type ?? "left" }: { on: KeyNames; as?: string; type?: How; how?: How },
    readonly state: StepState,
  ) {
    this.on = on;
    this.as = as;
    this.keepsRest = how === "right" || how === "outer";
    this.#keepsLeft = how === "left" || how === "outer";
  }

  *pair(given: Batch, { index, cache }: Table, report: Report, flags?: MatchFlags): Iterable<Batch> {
    const added = this.#added.getOrInsertComputed(index.table, (table) => this.#addedColumns(table));
    const left = this.as === undefined ? withoutClashes(given, added, report) : given;
    if (this.keepsRest && !this.state.get(LEFT_FIELDS) && (left.size > 0 || left.backing.hasFixedColumns)) {
      this.state.set(LEFT_FIELDS, [...left.shape(left.rows[0] ?? 0).names]);
    }
    const { first, next } = index.match(left, keyColumns(left, this.on.left, report));
    const kept = this.#keepsLeft ? { left, rights: first } : onlyMatched(left, first);
    report.filtered(left.size - kept.left.size);
    for (const { left: batch, rights } of next ? allPairs(left, first, next, this.#keepsLeft) : [kept]) {
      flags?.addAll(rights);
      const matched = matchedRows(batch, rights);
      yield added.entries().reduce(
        (result, [name, column]) => result.with(name, new MatchedColumn(column, matched, cache)),
        batch,
      );
    }
  }

  rest(right: Batch, report: Report): Batch {
    const names = (this.state.get(LEFT_FIELDS) ?? []) as string[];
    const nulls = new Map(names.map((name) => [name, NULL_COLUMN]));
    let result = Batch.table(nulls, right.size, right.lineage);
    keyColumns(right, this.on.right, report).forEach((key, part) => {
      const { root = this.on.right[part].text, keys } = nameIn(result, this.on.left[part]);
      const field = result.match(root), before = result.column(field);
      const nested = new DerivedColumn((row) => withPath(before.value(row), keys, key.value(row)));
      result = result.with(field, keys.length === 0 ? key : nested);
    });
    for (const [name, column] of this.#addedColumns(right)) result = result.with(name, column);
    return result;
  }

  #addedColumns(right: Batch): Map<string, Column> {
    if (this.as !== undefined) return new Map([[this.as, new RecordsColumn(right)]]);
    return new Map(fieldsBeside(right, this.on.right).map((name) => [name, right.column(name)]));
  }
}

/** Among fixed columns a clash ends the run, as every record has it. */
function withoutClashes(left: Batch, added: Map<string, Column>, report: Report): Batch {
  const problemOf = (shape: Shape) => {
    const name = shape.names.find((each) => added.has(each));
    return name === undefined ? undefined : `both sides have the field ${show(name)}. ` +
      "Set `as` to nest the right row, add the field to `on`, or rename it with `map`";
  };
  const { shapes, shapeOf, hasFixedColumns } = left.backing, problems = shapes.map(problemOf);
  if (problems.every((problem) => !problem)) return left;
  if (hasFixedColumns) throw new SoharaError(problems[0]);
  return left.where((row) => {
    const problem = problems[shapeOf?.[row] ?? 0];
    if (problem) report.fail(left, row, new RecordError(problem));
    return !problem;
  });
}

function withPath(parent: Value, [key, ...rest]: Key[], value: Value): Value {
  if (key === undefined) return value;
  if (typeof key !== "string") return [withPath(null, rest, value)];
  const fields = new Map(parent instanceof Map ? parent : []);
  return fields.set(key, withPath(fields.get(key) ?? null, rest, value));
}

/** The records of a batch, which are written without being built. */
class RecordsColumn extends Column {
  #writer?: { out: ByteWriter; stored: boolean; write(row: number): void };

  constructor(readonly batch: Batch) {
    super();
  }

  value(row: number): Value {
    return this.batch.record(row);
  }

  override isNull(): boolean {
    return false;
  }

  override child(name: string): Column {
    return this.batch.column(name);
  }

  override writeJson(row: number, out: ByteWriter, stored: boolean): void {
    if (this.#writer?.out !== out || this.#writer.stored !== stored) {
      this.#writer = { out, stored, write: recordWriter(this.batch, out, stored) };
    }
    this.#writer.write(row);
  }

  override writeText(row: number, out: ByteWriter): void {
    this.writeJson(row, out, false);
  }
}
