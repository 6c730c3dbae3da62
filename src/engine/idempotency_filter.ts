import type { Batch } from "../data/batch.ts";
import { decodeValue, encodeValue } from "../data/codec.ts";
import type { StepContext } from "../contracts/context.ts";
import { SoharaError } from "../util/errors.ts";
import { keysOf } from "../data/keys.ts";
import type { Expression } from "../contracts/options.ts";
import type { Report } from "../contracts/output.ts";
import { type Key, pagesOf } from "../contracts/store.ts";
import { compile, type Compiled } from "../expr/compile.ts";
import { hasBlankKey } from "../expr/selector.ts";
import type { Mode } from "./node.ts";

/** How long a server remembers a key. A run remembers all of its own. */
const SERVED_MEMORY = 24 * 3_600_000;
const MAX_KEYS = 10_000_000;
/** The most records that a crash can have a sink deliver again. */
const RECORDS_PER_RECEIPT = 100;
const BLOB = "idempotency/";

/** The keys that one batch added. */
type Page = [number: number, time: number, keys: string[]];

/**
 * A sink's `idempotency_key`. The keys of the records that it wrote are part of its state, and later records with those
 * keys are filtered. A crash rolls that state back but not a delivery to the outside, so each of those also leaves a
 * receipt in the store at once. When the record comes again it counts as written, and is not delivered.
 */
export class IdempotencyFilter {
  readonly #key: Compiled;
  readonly #seen = new Set<string>();
  /** Oldest first. Only a server keeps them, to forget them in time. */
  readonly #pages: Page[] = [];
  #nextPage = 0;
  /** Those of the batch at hand. A record whose key is null or blank has none, and is never a repeat. */
  readonly #keysByRow = new Map<number, string>();
  /** The keys of what was delivered after the last checkpoint before this start. */
  #receipts?: Set<string>;
  /** The receipts that the checkpoint of the batch at hand makes needless. */
  readonly #spent: string[] = [];

  /** `receiptPrefix` is given where there are checkpoints. */
  constructor(
    key: Expression,
    readonly context: StepContext,
    readonly receiptPrefix: Key | undefined,
    readonly mode: Mode,
  ) {
    this.#key = compile(key, context.scope);
    const pages = Array.from(context.state.takeBlobs(BLOB).values(), (bytes) => decodeValue(bytes) as Page);
    for (const page of pages.sort(([a], [b]) => a - b)) this.#add(page);
  }

  /** The records whose keys are new. */
  admit(given: Batch, report: Report): Batch {
    this.#forgetOld();
    const { batch, column } = this.#key.column(given, report), { view, bounds } = keysOf(batch, [column]);
    const bytes = new Uint8Array(view.buffer, view.byteOffset), inBatch = new Set<string>();
    this.#keysByRow.clear();
    const fresh = batch.select(batch.rows.filter((row, index) => {
      if (hasBlankKey([column], row)) return true;
      const key = bytes.slice(bounds[index], bounds[index + 1]).toBase64();
      if (this.#seen.has(key) || inBatch.has(key)) return false;
      inBatch.add(key);
      this.#keysByRow.set(row, key);
      return true;
    }));
    report.filtered(batch.size - fresh.size);
    return fresh;
  }

  /** A record that failed is not among them, so that it can be tried again. */
  remember(written: Batch): void {
    const { state, host, store } = this.context, keys = this.#keysOf(written), spent = this.#spent.splice(0);
    if (spent.length > 0) {
      store.withCommit({
        write: (transaction) => spent.forEach((key) => transaction.write([...this.receiptPrefix!, key], null)),
      });
    }
    if (keys.length === 0) return;
    if (this.#seen.size + keys.length > MAX_KEYS) {
      throw new SoharaError(
        `\`idempotency_key\` has more than the limit of ${MAX_KEYS} values to remember; use a \`dedup\` step instead`,
      );
    }
    const page: Page = [this.#nextPage, host.clock.now(), keys];
    if (this.receiptPrefix) state.setBlob(BLOB + this.#nextPage, encodeValue(page));
    this.#add(page);
  }

  /** Has `send` deliver the records that no receipt covers. It gives those whose delivery a crash would not undo. */
  async deliver(batch: Batch, send: (part: Batch) => Promise<Batch | undefined>): Promise<void> {
    const prefix = this.receiptPrefix!, store = await this.context.store.open();
    const receipts = this.#receipts ??= new Set(
      (await Array.fromAsync(pagesOf(store, prefix))).flat().map(({ key }) => key.at(-1) as string),
    );
    for (const key of this.#keysOf(batch)) if (receipts.has(key)) this.#spent.push(key);
    const due = batch.where((row) => !receipts.delete(this.#keysByRow.get(row)!));
    for (let start = 0; start === 0 || start < due.size; start += RECORDS_PER_RECEIPT) {
      const delivered = await send(due.slice(start, start + RECORDS_PER_RECEIPT));
      const keys = delivered ? this.#keysOf(delivered) : [];
      if (keys.length === 0) continue;
      await store.commit({ writes: keys.map((key) => ({ key: [...prefix, key], value: new Uint8Array() })) });
      this.#spent.push(...keys);
    }
  }

  #keysOf(batch: Batch): string[] {
    return Array.from(batch.rows, (row) => this.#keysByRow.get(row)).filter((key) => key !== undefined);
  }

  #add(page: Page): void {
    const [number, , keys] = page;
    for (const key of keys) this.#seen.add(key);
    if (this.mode === "serve") this.#pages.push(page);
    this.#nextPage = number + 1;
  }

  #forgetOld(): void {
    const { state, host } = this.context;
    while (this.#pages.length > 0 && this.#pages[0][1] + SERVED_MEMORY <= host.clock.now()) {
      const [number, , keys] = this.#pages.shift()!;
      for (const key of keys) this.#seen.delete(key);
      state.setBlob(BLOB + number, null);
    }
  }
}
