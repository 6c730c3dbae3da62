import type { EventScoped } from "../../../contracts/capabilities.ts";
import type { Output } from "../../../contracts/output.ts";
import type { Operator } from "../../../contracts/step.ts";
import type { Batch } from "../../../data/batch.ts";
import { sleep, systemClock } from "../../../util/clock.ts";
import type { WindowEvaluator } from "./evaluator.ts";

const SLOW_ROWS = 512;

/** A window that needs only earlier records, in the order of their arrival. It holds none of them. */
export class StreamingWindow implements Operator {
  readonly keepsNoBatch = true;

  constructor(readonly evaluator: WindowEvaluator, readonly signal: AbortSignal) {}

  open(): void {
    this.evaluator.restore();
  }

  async process(batch: Batch, out: Output): Promise<void> {
    const { evaluator } = this, size = evaluator.isSlow ? SLOW_ROWS : Infinity;
    let start = 0;
    do {
      await out.emit(evaluator.apply({ batch: batch.slice(start, Math.min(start += size, batch.size)) }, out).batch);
      if (start < batch.size) await sleep(systemClock, 0, this.signal);
    } while (start < batch.size);
  }

  save(): void {
    this.evaluator.save();
  }
}

export class EventWindow extends StreamingWindow implements EventScoped {
  endEvent(): void {
    this.evaluator.rewind();
  }
}
