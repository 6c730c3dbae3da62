import type { StepContext } from "../../contracts/context.ts";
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
import { AsOfIndex } from "./as_of.ts";
import { asOfOption, fieldsBeside, keyColumns, type KeyNames, onOption } from "./key_fields.ts";
import { withinEvents } from "./row_store.ts";
import type { MatchFlags } from "./match_flags.ts";
import { MatchedColumn, matchedRows } from "./matched_column.ts";
import { allPairs, onlyMatched, onlyUnmatched } from "./pairs.ts";
import { type Combiner, EventHashJoin, HashJoin, type HashJoinOptions, type Table } from "./hash_join.ts";
import type { Matches } from "./table_index.ts";

const HOWS = ["left", "inner", "right", "outer", "semi", "anti"] as const;

export default defineStep({
  kind: "transform",
  type: "join",
  main: "with",
  summary: "Adds to each record the fields of the matching rows of a file or another step.",
  details: `A record leaves once for each match, in input order. Unmatched rows of \`with\` follow at the end, under
\`right\` and \`outer\`. The side that has no match is filled with nulls. \`with\` is held in memory, so make it the smaller
side. Under \`serve\` a local file is read again whenever it is saved, while a step is joined within each event.
A table that only another trigger feeds is refused: [keep it in shared state](brokers.md#a-topic-as-a-table).`,
  example: "{ type: join, with: customers.csv, on: { customer_id: id } }",
  options: {
    with: opt.input("The right side: a file, or the id of a step."),
    on: onOption.optional(),
    as_of: asOfOption.optional(),
    how: opt.choice(
      HOWS,
      "Whose unmatched records are kept: the flow's (the default), nobody's, those of `with`, or both. `semi` passes " +
        "the records that have a match and `anti` those that have none, each once and unchanged.",
    )
      .optional(),
    type: opt.choice(HOWS, "Another name for `how`, which can stand only under `config`.").optional(),
    as: opt.text("Nests the right row, or null, in this field. Without it, a field on both sides is an error.")
      .optional(),
    ...memoryOptions,
  },
  check({ on, as_of, as, type, how }) {
    if (how && type) throw new SoharaError("`type` under `config` is another name for `how`; keep one of them");
    if (!on && !as_of) throw new SoharaError("`on` is missing. Name the fields to match by, as in on: customer_id");
    how ??= type;
    if (as !== undefined && (how === "semi" || how === "anti")) {
      throw new SoharaError(`\`how: ${how}\` adds no fields, so remove \`as\``);
    }
    if (as_of && (how === "right" || how === "outer")) {
      throw new SoharaError("`as_of` looks records up, so `how` can be left, inner, semi or anti");
    }
  },
  isStateless: true,
  matchesSide: () => true,
  create: (options, context) => createJoin(HashJoin, options, context),
  createStreaming: (options, context) =>
    withinEvents(context, (context) => createJoin(EventHashJoin, options, context)),
});

interface JoinOptions extends Omit<HashJoinOptions, "on"> {
  on?: KeyNames;
  as_of?: KeyNames;
  as?: string;
  type?: How;
  how?: How;
}

function createJoin(Join: typeof HashJoin, given: JoinOptions, context: StepContext): HashJoin {
  const options = { ...given, on: given.on ?? { left: [], right: [] } };
  return new Join(options, new LookupJoin(options, context.state), context);
}

/** The state entry with the fields of the first left record, which are null in a result that has no left side. */
const LEFT_FIELDS = "left fields";

type How = typeof HOWS[number];

class LookupJoin implements Combiner {
  readonly on: KeyNames;
  readonly as?: string;
  readonly keepsRest: boolean;
  readonly neverRepeats: boolean;
  readonly #how: How;
  readonly #asOf?: KeyNames;
  readonly #keepsLeft: boolean;
  /** By table. */
  readonly #added = new WeakMap<Batch, Map<string, Column>>();
  readonly #asOfIndexes = new WeakMap<Batch, AsOfIndex>();

  constructor(
    { on, as_of, as, type, how = type ?? "left" }: JoinOptions & { on: KeyNames },
    readonly state: StepState,
  ) {
    this.on = on;
    this.as = as;
    this.keepsRest = how === "right" || how === "outer";
    this.neverRepeats = how === "semi" || how === "anti" || !!as_of;
    this.#how = how;
    this.#asOf = as_of;
    this.#keepsLeft = how === "left" || how === "outer";
  }

  pair(given: Batch, table: Table, report: Report, flags?: MatchFlags): Iterable<Batch> {
    if (this.#how !== "semi" && this.#how !== "anti") return this.#extended(given, table, report, flags);
    const { left, first } = this.#match(given, table, report);
    const kept = this.#how === "semi" ? onlyMatched(left, first).left : onlyUnmatched(left, first);
    report.filtered(left.size - kept.size);
    return [kept];
  }

  /** Records whose `as_of` can't be read are reported, and are not in the batch that comes back. */
  #match(given: Batch, { index }: Table, report: Report): Matches & { left: Batch } {
    const asOf = this.#asOf;
    if (!asOf) return { ...index.match(given, keyColumns(given, this.on.left, report)), left: given };
    const byTime = this.#asOfIndexes.getOrInsertComputed(
      index.table,
      (table) => new AsOfIndex(table, asOf.right[0], report),
    );
    const { batch: left, positions } = byTime.positionsOf(given, asOf.left[0], report);
    const keys = keyColumns(left, this.on.left, report);
    return { ...byTime.narrow(left, keys, positions, index.match(left, keys)), left };
  }

  *#extended(given: Batch, table: Table, report: Report, flags?: MatchFlags): Iterable<Batch> {
    const added = this.#added.getOrInsertComputed(table.index.table, (right) => this.#addedColumns(right));
    const fitting = this.as === undefined ? withoutClashes(given, added, report) : given;
    const { left, first, next } = this.#match(fitting, table, report);
    if (this.keepsRest && !this.state.get(LEFT_FIELDS) && (left.size > 0 || left.backing.hasFixedColumns)) {
      this.state.set(LEFT_FIELDS, [...left.shape(left.rows[0] ?? 0).names]);
    }
    const kept = this.#keepsLeft ? { left, rights: first } : onlyMatched(left, first);
    report.filtered(left.size - kept.left.size);
    for (const { left: batch, rights } of next ? allPairs(left, first, next, this.#keepsLeft) : [kept]) {
      flags?.addAll(rights);
      const matched = matchedRows(batch, rights);
      yield added.entries().reduce(
        (result, [name, column]) => result.with(name, new MatchedColumn(column, matched, table.cache)),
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
    // Under a name of its own, the time of the row that was found is worth keeping.
    const shared = this.#asOf?.right.filter(({ text }) => text === this.#asOf!.left[0].text) ?? [];
    return new Map(fieldsBeside(right, [...this.on.right, ...shared]).map((name) => [name, right.column(name)]));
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
