import { type Arena, heap } from "../../../bytes/arena.ts";
import { ByteWriter, viewOf } from "../../../bytes/bytes.ts";
import type { StepContext } from "../../../contracts/context.ts";
import { type Output, type Report, SILENT_REPORT } from "../../../contracts/output.ts";
import type { Block, BlockSource, Piece } from "../../../contracts/source.ts";
import { Batch } from "../../../data/batch.ts";
import { type Column, NumberColumn } from "../../../data/column.ts";
import { firstRows } from "../../../data/rows.ts";
import { headOf, KEY_SIZE_AT, type Packed } from "../../../formats/packed/pack.ts";
import { unpack } from "../../../formats/packed/unpack.ts";
import { KernelArena } from "../../../kernels/memory.ts";
import type { RecordError } from "../../../util/errors.ts";
import { Yielder } from "../../../util/yielder.ts";
import { setField } from "../../records/edit.ts";
import { Sort, type SortKey } from "../../tables/sort.ts";
import { type OrderedBatch, WindowEvaluator, type WindowSpec } from "./evaluator.ts";
import { PickedColumn, type PickedValues, ValueList } from "../value_list.ts";

const SLOW_PART_BYTES = 2 ** 15;

/** Sorted rows, and all that another thread needs to set their fields. */
interface WindowBlock extends Block, Packed {
  /** By assignment. A block with a failed row has none, and stays on the main thread. */
  assigned: (Float64Array | PickedValues)[];
}

/** What the main thread has of a block that it has evaluated. */
interface Evaluated {
  batch: Batch;
  /** Reports its failures, which must wait for the block's turn. */
  failures: (() => void)[];
}

/**
 * A window that needs all records first: a sort, whose results pass through the same evaluator as those of a streaming
 * window. Without `order_by` the sort has no keys, and so keeps the order of the input.
 */
export class SortedWindow extends Sort {
  override readonly blockSource: BlockSource<WindowBlock, true> = {
    blocks: (_run, nextArena) => this.#blocks(nextArena),
    decode: (block) => this.#finish(this.#evaluated.get(block)!),
    dialect: (block) => this.#evaluated.get(block)!.failures.length === 0 || undefined,
    decodeAlone: (block, _dialect, arena) => ({ piece: { batch: this.#rebuild(block, arena) }, extent: undefined }),
    skip: () => ({}),
  };

  readonly #evaluated = new WeakMap<WindowBlock, Evaluated>();
  readonly #list = new ValueList();
  #report: Report = SILENT_REPORT;

  constructor(readonly spec: WindowSpec, orderBy: SortKey[], context: StepContext) {
    // A record that no later step wants still counts in the functions.
    super(orderBy, { ...context, mostWanted: Infinity });
  }

  override end(out: Output): Promise<void> {
    this.#report = out;
    return super.end(out);
  }

  async *#blocks(nextArena: () => Arena): AsyncGenerator<WindowBlock> {
    const evaluator = new WindowEvaluator(this.spec, this.context), report = this.#report;
    await evaluator.preview(() => this.#preview(evaluator.isSlow));
    for await (const { part, ...ordered } of this.#pass(nextArena, evaluator.isSlow)) {
      const failures: Evaluated["failures"] = [];
      const fail = (batch: Batch, row: number, error: RecordError) =>
        failures.push(() => report.fail(batch, row, error));
      const { batch, assigned } = evaluator.apply(ordered, { ...report, fail });
      const block: WindowBlock = {
        ...part,
        length: part.bytes.length,
        inputSize: this.store.byteSize,
        assigned: failures.length > 0 ? [] : assigned.map((column) => this.#portable(batch, column)),
      };
      this.#evaluated.set(block, { batch, failures });
      yield block;
    }
    evaluator.rewind();
  }

  async *#pass(nextArena: () => Arena, isSlow: boolean): AsyncGenerator<OrderedBatch & { part: Packed }> {
    const ties = new Ties();
    let arena = heap;
    for await (const part of this.store.parts(isSlow ? SLOW_PART_BYTES : undefined, () => arena = nextArena())) {
      const batch = unpack(part, arena);
      yield { part, batch, peers: ties.number(part.bytes, arena.float64(batch.size)) };
    }
  }

  /** Nothing is emitted meanwhile, so it must look for an interrupt itself. */
  async *#preview(isSlow: boolean): AsyncGenerator<OrderedBatch> {
    const arena = new KernelArena(), yielder = new Yielder(20);
    try {
      for await (const ordered of this.#pass(() => (arena.reset(), arena), isSlow)) {
        yield ordered;
        await yielder.yieldIfDue();
        this.context.signal.throwIfAborted();
      }
    } finally {
      yielder.close();
      arena.reset();
    }
  }

  #portable(batch: Batch, column: Column): Float64Array | PickedValues {
    const { arena, size } = batch;
    if (column instanceof PickedColumn) return column.picked;
    if (column instanceof NumberColumn && !column.hasOthers) {
      return arena instanceof KernelArena ? arena.import(column.numbers) : column.numbers;
    }
    this.#list.truncate(0);
    this.#list.append(batch, column);
    return this.#list.pick(firstRows(size), arena).picked;
  }

  #finish({ batch, failures }: Evaluated): Piece {
    for (const report of failures) report();
    return { batch };
  }

  /** What later steps make of the batch must lie in `arena`, as the block's own is freed before they are done. */
  #rebuild(block: WindowBlock, arena: Arena): Batch {
    const { kinds, bytes, assigned } = block, ready = this.#evaluated.get(block)?.batch;
    if (ready) return new Batch({ ...ready.backing, arena }, ready.rows);
    const targets = this.spec.phases.flatMap(({ assignments }) => assignments.map(({ target }) => target));
    return assigned.reduce((batch, values, i) => {
      const column = values instanceof Float64Array ? new NumberColumn(values, []) : new PickedColumn(values);
      return setField(batch, targets[i], column, SILENT_REPORT);
    }, unpack({ kinds, bytes }, arena));
  }
}

/** Numbers sorted rows so that those with one sort key share a number. */
class Ties {
  #count = 0;
  /** The last key of the part before, with its size in front. */
  readonly #last = new ByteWriter();

  number(rows: Uint8Array, peers: Float64Array): Float64Array {
    const view = viewOf(rows);
    let before = this.#last.view, beforeAt = 0, start = 0;
    for (let row = 0; row < peers.length; row++) {
      if (row > 0) start += view.getInt32(start, true);
      if (this.#count === 0 || differ(before, beforeAt, view, start + KEY_SIZE_AT)) this.#count++;
      peers[row] = this.#count;
      before = view;
      beforeAt = start + KEY_SIZE_AT;
    }
    this.#last.at = 0;
    if (peers.length > 0) this.#last.append(rows.subarray(beforeAt, headOf(view, start)));
    return peers;
  }
}

/** Keys are whole words. Sorted neighbours mostly differ at their ends, so those are compared first. */
function differ(a: DataView, aAt: number, b: DataView, bAt: number): boolean {
  const size = a.getInt32(aAt, true);
  if (size !== b.getInt32(bAt, true)) return true;
  for (let at = size; at > 0; at -= 4) if (a.getInt32(aAt + at) !== b.getInt32(bAt + at)) return true;
  return false;
}
