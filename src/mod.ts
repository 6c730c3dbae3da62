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
export { Batch } from "./data/batch.ts";
export { Column, ValueColumn } from "./data/column.ts";
export type { LogEntry, StepContext } from "./contracts/context.ts";
export { RecordError, SoharaError, UsageError } from "./util/errors.ts";
export { countedLineage } from "./data/lineage.ts";
export { Decimal, Exact } from "./data/number.ts";
export { opt } from "./contracts/options.ts";
export type { Outcome, Progress, StepCounts } from "./contracts/outcome.ts";
export type { Plan } from "./contracts/plan.ts";
export type { Source } from "./contracts/source.ts";
export type { Mapper, Operator } from "./contracts/step.ts";
export { defineStep, type StepType } from "./contracts/step_type.ts";
export type { Output, Report } from "./contracts/output.ts";
export { defineTrigger, Refusal, type TriggerContext, type TriggerType, type WorkerType } from "./contracts/trigger.ts";
export { type Fields, fromPlain, toPlain, type Value } from "./data/value.ts";
export { compile } from "./expr/compile.ts";
