import { type Batch, BATCH_ROWS } from "../../data/batch.ts";
import type { StepContext } from "../../contracts/context.ts";
import { RecordError, SoharaError } from "../../util/errors.ts";
import { gather } from "../../data/gather.ts";
import { opt } from "../../contracts/options.ts";
import type { Operator } from "../../contracts/step.ts";
import { defineStep } from "../../contracts/step_type.ts";
import type { Output } from "../../contracts/output.ts";
import { compile, type Compiled } from "../../expr/compile.ts";
import { withinDepth } from "./loop_depth.ts";
import { LoopRecords, withRound } from "./loop_rounds.ts";

export default defineStep({
  kind: "control",
  type: "loop",
  main: "while",
  summary: "Sends each record through a body of steps again and again, while a condition holds.",
  details: `The condition is tested before each round, and records leave in their input order. In the body,
\`meta("rounds.ID")\` is the round of the loop with that id, from 1. Without \`step\`, the record is emitted once for each
round, and \`max_iterations\` just ends them.`,
  example: '{ type: loop, while: "n < 100", max_iterations: 20, step: double }',
  options: {
    while: opt.expression("Whether the record is to go another round.").optional(),
    max_iterations: opt.integer("A record that would need more rounds of the body fails.", { min: 1 }).default(1000),
    step: opt.target("The first step of the body.").optional(),
  },
  dataflow: "loop",
  check({ step, while: condition }) {
    if (step && !condition) throw new SoharaError("a loop with a `step` needs `while`, or no record could leave it");
  },
  isStateless: true,
  create({ while: expression = { source: "true" }, max_iterations: cap, step }, context) {
    const condition = compile(expression, context.scope);
    return step ? new Loop(condition, cap, step, context) : new Repeat(condition, cap, context.step.id);
  },
});

/** Each round wraps the last one's columns in new ones, and reading through many such layers is slow. */
const ROUNDS_PER_FLATTENING = 16;

class Loop implements Operator {
  readonly #bodyEnds: Set<string>;
  /** Collects what comes back from the body. It is set only during a round. */
  #returned?: Batch[];

  constructor(
    readonly condition: Compiled,
    readonly cap: number,
    readonly body: string,
    readonly context: StepContext,
  ) {
    this.#bodyEnds = new Set(context.inputs.filter(({ role }) => role === "back").map(({ from }) => from));
  }

  async process(batch: Batch, out: Output, from: string): Promise<void> {
    const { id } = this.context.step;
    if (!this.#bodyEnds.has(from)) await this.#run(LoopRecords.entering(id, batch), out);
    else if (this.#returned) this.#returned.push(batch);
    else if (batch.size > 0) await this.#run(LoopRecords.returning(id, batch), out);
  }

  async #run(entering: LoopRecords, out: Output): Promise<void> {
    const finished: LoopRecords[] = [];
    let records: LoopRecords | undefined = entering;
    for (let round = 1; records; round++) {
      if (round % ROUNDS_PER_FLATTENING === 0) records = records.flattened();
      const { matched, unmatched, unmatchedCount } = this.condition.partition(records.batch, out);
      if (unmatchedCount > 0) finished.push(records.with(unmatched()));
      const going = this.#belowCap(records.with(matched), out);
      records = going.batch.size > 0 ? await going.advanced((batch) => this.#throughBody(batch, out)) : undefined;
    }
    if (finished.length > 0) await out.emit(LoopRecords.union(finished).batch);
    else if (entering.batch.size === 0) await out.emit(entering.batch);
  }

  #belowCap(records: LoopRecords, out: Output): LoopRecords {
    const { batch, rounds } = records, { condition, cap } = this;
    return records.with(batch.where((row) => {
      if (rounds[row] < cap) return true;
      const problem = `\`${condition.source}\` still holds after ${cap} rounds`;
      out.fail(batch, row, new RecordError(`${problem}. Raise max_iterations, or have the body change what it reads`));
      return false;
    }));
  }

  async #throughBody(batch: Batch, out: Output): Promise<Batch[]> {
    const returned = this.#returned = [];
    try {
      await out.emit(batch, this.body);
    } finally {
      this.#returned = undefined;
    }
    return returned.map((result) => withinDepth(batch, result, out));
  }
}

/** A loop without a body. */
class Repeat implements Operator {
  constructor(readonly condition: Compiled, readonly cap: number, readonly id: string) {}

  async process(batch: Batch, out: Output): Promise<void> {
    const counts = new Int32Array(batch.backing.rowCount);
    for (let round = 1, going = batch; round <= this.cap && (round === 1 || going.size > 0); round++) {
      const inRound = going.withLineage((row) => withRound(batch.lineage(row), this.id, round));
      const { matched, unmatchedCount } = this.condition.partition(inRound, out);
      if (round === 1) out.filtered(unmatchedCount);
      for (const row of (going = matched).rows) counts[row] = round;
    }
    let rows: number[] = [], rounds: number[] = [];
    for (const row of batch.rows) {
      for (let round = 1; round <= counts[row]; round++) {
        rows.push(row);
        if (rounds.push(round) < BATCH_ROWS) continue;
        await out.emit(this.#copies(batch, rows, rounds));
        [rows, rounds] = [[], []];
      }
    }
    await out.emit(this.#copies(batch, rows, rounds));
  }

  #copies(batch: Batch, rows: number[], rounds: number[]): Batch {
    return gather([batch], Int32Array.from(rows)).withLineage((row) => {
      const provenance = withRound(batch.lineage(rows[row]), this.id, rounds[row]);
      return { ...provenance, path: [...provenance.path ?? [], rounds[row] - 1] };
    });
  }
}
