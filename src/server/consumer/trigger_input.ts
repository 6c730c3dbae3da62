import { openCondition } from "../../components/functions/trigger_condition.ts";
import type { Condition } from "../../components/scripts/condition.ts";
import type { Batch } from "../../data/batch.ts";
import type { StoredEvent } from "../../messaging/event.ts";
import type { Provenance } from "../../data/lineage.ts";
import type { MessageDecoder } from "../../contracts/broker.ts";
import { batchOf, type Stored } from "../../contracts/envelope.ts";
import type { Piece } from "../../contracts/source.ts";
import type { Report } from "../../contracts/output.ts";
import type { Admission } from "../../contracts/trigger.ts";
import { attempt } from "../../engine/attempt.ts";
import { Barrier } from "../../engine/chunks.ts";
import type { Failure, Node } from "../../engine/node.ts";
import type { Pipeline } from "../../engine/pipeline.ts";
import { compile, type Compiled } from "../../expr/compile.ts";
import type { Expression } from "../../contracts/options.ts";
import { rowsOutside } from "../../expr/rows.ts";
import { EventReader } from "../../formats/json/events.ts";
import { KeyOrder } from "./key_order.ts";
import type { Assignment } from "./assignment.ts";

/** To note every message that a guard keeps out would make the store's writes grow with the messages. */
const MOST_NOTED = 100;

/** Where the events of a round come from. */
export interface Origin {
  /** The trigger that reads the topic. Events of the flow's own log each name theirs. */
  trigger?: string;
  /** Only the records whose `order_by` keys lie in these partitions are to be taken. */
  keysIn?: ReadonlySet<number>;
}

/** Where one trigger's records enter the pipeline: past its guards, and in the order and batches that it asks for. */
export class TriggerInput {
  /** The events of which a guard kept all records out, until the next checkpoint takes them. */
  readonly guarded = new Set<Provenance["position"]>();
  /** Where that would be too many of a broker's messages, a batch's first and last of each partition instead. */
  readonly thinned: Provenance["position"][] = [];
  readonly order?: KeyOrder;
  /** Of a trigger that reads a broker. */
  decoder?: MessageDecoder;
  readonly #reader: EventReader;
  readonly #when?: Compiled;
  readonly #report: Report;
  #condition?: Condition;
  #failures: Failure[] = [];

  constructor(
    readonly node: Node,
    when: Expression | undefined,
    readonly pipeline: Pipeline,
    assignment: Assignment,
    readonly admission?: Admission,
  ) {
    this.#reader = new EventReader(node.id, node.step.trigger!.metadata);
    this.#when = when && compile(when, node.context.scope);
    this.order = admission?.orderBy && new KeyOrder(node, admission.orderBy, assignment, admission.keepsSequence);
    this.#report = {
      fail: (batch, row, error) => this.#failures.push({ batch, row, error }),
      filtered() {},
      read() {},
    };
  }

  async open(): Promise<void> {
    const { step: { trigger }, context } = this.node;
    const { condition } = trigger!;
    this.#condition = condition && await openCondition(condition, context, (work) => attempt(this.node, work));
  }

  async close(): Promise<void> {
    await this.#condition?.close();
  }

  /** What a topic holds may be for others. What was sent to the trigger itself is not. */
  read(events: readonly StoredEvent[], { trigger, keysIn }: Origin): Piece {
    const piece = this.#reader.read(events), select = this.admission?.select;
    const batch = trigger !== undefined && select ? select(piece.batch) : piece.batch;
    if (!keysIn) return { ...piece, batch };
    return { batch: this.order!.within(batch, keysIn), rejects: keysIn.has(0) ? piece.rejects : [] };
  }

  /** These dead letters stopped at the trigger. A message that could not be read is read again, in its place. */
  async retry(letters: Stored[]): Promise<void> {
    const read: Stored[] = [],
      admitRead = () => read.length > 0 && this.admit({ batch: batchOf(read.splice(0)) }, true);
    for (const letter of letters) {
      if (letter.raw === undefined) read.push(letter);
      else {
        await admitRead();
        await this.admit(await this.decoder!.decodeAgain(letter), true);
      }
    }
    await admitRead();
  }

  /** `isRetry` says that the records were dead letters, so that their events may have had others. */
  async admit({ batch: given, rejects = [] }: Piece, isRetry = false): Promise<void> {
    let batch = this.#when?.partition(given, this.#report).matched ?? given;
    if (this.#condition && batch.size > 0) batch = await this.#condition.passing(batch, this.#report);
    if (batch !== given) this.#noteGuarded(given, batch, isRetry);
    this.#failures.push(...rejects);
    await this.enter(batch);
  }

  /** For records that have passed the guards. Those that waited for their key are `isNext`, and wait no more. */
  async enter(batch: Batch, isNext = false): Promise<void> {
    const { pipeline, node: source } = this, size = this.admission?.concurrency ?? Infinity;
    for (const wave of (isNext ? undefined : this.order)?.waves(batch, this.#report) ?? [batch]) {
      for (let start = 0; start < wave.size; start += size) {
        await pipeline.send({ is: "intake", source, piece: { batch: wave.slice(start, start + size) } });
      }
      if (this.order) await pipeline.flush(new Barrier());
    }
    if (this.#failures.length === 0) return;
    await pipeline.send({
      is: "intake",
      source,
      piece: { batch: batch.slice(0, 0) },
      failures: this.#failures.splice(0),
    });
  }

  #noteGuarded(given: Batch, passed: Batch, isRetry: boolean): void {
    const { counts } = this.node, failed = new Set(this.#failures.map((failure) => "row" in failure && failure.row));
    const keptOut = rowsOutside(given, passed.rows).where((row) => !failed.has(row));
    counts.processed += keptOut.size;
    counts.filtered += keptOut.size;
    if (this.decoder && !isRetry && keptOut.size > MOST_NOTED) {
      const originOf = given.lineage.withoutMetadata ?? given.lineage;
      for (const rows of Map.groupBy(keptOut.rows, (row) => originOf(row).partition).values()) {
        this.thinned.push(originOf(rows[0]).position, originOf(rows.at(-1)!).position);
      }
      return;
    }
    const parts = new Set<Provenance["position"]>();
    for (const row of keptOut.rows) {
      const { position, path } = given.lineage(row);
      if (!path) this.guarded.add(position);
      else if (!isRetry) parts.add(position);
    }
    if (parts.size === 0) return;
    for (const row of rowsOutside(given, keptOut.rows).rows) parts.delete(given.lineage(row).position);
    for (const position of parts) this.guarded.add(position);
  }
}
