// What a step is at run time: a `Mapper`, an `Operator`, a `SplitOperator` or a source (source.ts). An operator may also
// be a `TwoPhaseSink` (sink.ts) or have some of capabilities.ts. step_type.ts says how a kind of step is declared.

import type { Batch } from "../data/batch.ts";
import type { Output, Report } from "./output.ts";
import type { BlockSource, Source } from "./source.ts";

export type Awaitable<T> = T | Promise<T>;

export type Step = (Mapper | Operator | SplitOperator | Source | BlockSource) & {
  /** Converts each batch as it comes in, or as a source reads it. It is pure, and leaves out the rows that it fails. */
  conform?(batch: Batch, report: Report): Batch;
};

/** Answers each batch at once. Neighbouring mappers are fused, and built-in ones without `state:` run on any thread. */
export interface Mapper {
  /** An empty batch must keep its columns, for the header of an empty result. */
  apply(batch: Batch, report: Report): Batch | Routes;
  /** Whether `apply` would drop every row by the `bounds` of the columns, without reading a value. */
  dropsUnread?(batch: Batch): boolean;
  /** It tests the step's `when` itself, since that may read state which changes from one record to the next. */
  readonly appliesWhen?: boolean;
  /** The most steps that may work at once in the branches that it routes to. */
  readonly concurrency?: number;
}

/** Batches by the id of the target that is to get them. The key `null` stands for the step's main edges. */
export type Routes = Map<string | null, Batch>;

/** Waits, remembers or writes, in a stage of its own. For a sink, the engine passes on the rows that did not fail. */
export interface Operator extends Lifecycle {
  process(batch: Batch, out: Output, from: string, arrival: Arrival): Awaitable<void>;
  /** It keeps no batch, so a batch's memory can be used again once the batch has left the pipeline. */
  readonly keepsNoBatch?: boolean;
  /** The steps before it work on while it waits, up to a bound, and their batches queue in front of it. */
  readonly readsAhead?: boolean;
  /** All that its records caused is stored and published. As for a source, it is called again after a crash. */
  acknowledge?(): Awaitable<void>;
}

export interface Arrival {
  /** The batch came for an `input` option, such as the right side of a join. */
  isSide: boolean;
  /** For a step that `readsAhead`: when the batch left the step before. */
  sentAt?: number;
}

/**
 * An operator in two halves: `prepare` is pure, finds every record error and runs on any thread, and `accept` gets its
 * results in order. A result survives `structuredClone`. Its arrays may lie in `batch.arena`, so neither half keeps it.
 */
export interface SplitOperator<PartialResult = unknown> extends Lifecycle {
  prepare(batch: Batch, report: Report): PartialResult;
  accept(partial: PartialResult, out: Output): Awaitable<void>;
  /** What copies on other threads must `adopt`, such as an output's columns; `undefined` until that is settled. */
  share?(): unknown;
  adopt?(shared: unknown): void;
  /** For a step whose other work outweighs `prepare`: how many bytes an input must have for threads to pay. */
  readonly threadsFrom?: number;
}

/** The engine calls a step's methods one at a time, and these on the main thread. */
export interface Lifecycle {
  /** The first side effect. `context.state` holds what the last checkpoint stored. */
  open?(): Awaitable<void>;
  /**
   * A checkpoint is being taken: put what is not yet in `context.state` there. If this is ever called, the first call
   * comes before any record, so a step need not track its changes until then.
   */
  save?(): Awaitable<void>;
  /** The input has ended: emit what is left. A server's never ends. */
  end?(out: Output): Awaitable<void>;
  close?(): Awaitable<void>;
}
