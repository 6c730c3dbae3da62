/**
 * Sohara as a library: load a flow or build one in code, run it on plain records or as a stream, and add step types.
 * docs/library.md is the guide.
 *
 * @module
 */

export { Flow, type FlowOptions, type FlowStream, RunError, type RunOptions, type Summary } from "./library/flow.ts";
export type { PlainRecord } from "./library/plain.ts";
export { type RecordStep, recordStep } from "./library/record_step.ts";
export { serve, type ServeOptions } from "./library/serve.ts";
export { FlowError, type Problem } from "./flow/mod.ts";

// What the built-in steps are made of.
export { Batch } from "./core/batch.ts";
export { Column, ValueColumn } from "./core/column.ts";
export type { LogEntry, StepContext } from "./core/context.ts";
export { RecordError, SoharaError, UsageError } from "./core/errors.ts";
export { countedLineage } from "./core/lineage.ts";
export { Decimal, Exact } from "./core/number.ts";
export { opt } from "./core/options.ts";
export type { Outcome, Progress, StepCounts } from "./core/outcome.ts";
export type { Plan } from "./core/plan.ts";
export type { Source } from "./core/source.ts";
export { defineStep, type Mapper, type Operator, type Output, type Report, type StepType } from "./core/step.ts";
export { defineTrigger, Refusal, type TriggerContext, type TriggerType, type WorkerType } from "./core/trigger.ts";
export { type Fields, fromPlain, toPlain, type Value } from "./core/value.ts";
export { compile } from "./expr/compile.ts";
