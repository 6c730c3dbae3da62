import type { EventScoped } from "../../../contracts/capabilities.ts";
import type { Output } from "../../../contracts/output.ts";
import type { Operator } from "../../../contracts/step.ts";
import type { Batch } from "../../../data/batch.ts";
import type { WindowEvaluator } from "./evaluator.ts";

/** A window that needs only earlier records, in the order of their arrival. It holds none of them. */
export class StreamingWindow implements Operator {
  readonly keepsNoBatch = true;

  constructor(readonly evaluator: WindowEvaluator) {}

  open(): void {
    this.evaluator.restore();
  }

  process(batch: Batch, out: Output): Promise<void> {
    return out.emit(this.evaluator.apply({ batch }, out).batch);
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
