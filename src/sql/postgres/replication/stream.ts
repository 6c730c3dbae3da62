import type { Duplex } from "node:stream";
import type { CaptureConnection } from "./connection.ts";
import type { FrameQueue } from "./frames.ts";
import { formatLsn, type Lsn } from "./lsn.ts";
import { statusFrame } from "./pgoutput.ts";

const STATUS_INTERVAL = 1000;
/** The least `wal_sender_timeout`, so that a busy process is not taken for a dead one. */
const LEAST_TIMEOUT = 60_000;
/** A server that shuts down waits until its readers have confirmed everything, so one that is held up hangs up. */
const HANG_UP_AFTER = 15_000;

/** The stream was ended on purpose, and goes on with a new connection. */
export class Reconnect extends Error {}

/** The frames of a slot. It reports to the server every second, also while nothing is read. */
export class SlotStream {
  readonly #timer = setInterval(() => this.#tick(), STATUS_INTERVAL);
  #isWaiting = false;
  /**
   * For how long `take` has been waiting, or else has not been called. It is counted in ticks, so that a process that
   * was suspended blames nobody.
   */
  #elapsed = 0;

  private constructor(
    readonly connection: CaptureConnection,
    readonly frames: FrameQueue,
    readonly stream: Duplex,
    readonly timeout: number,
    private stored: Lsn,
  ) {
    this.#report(stored, true);
  }

  /** It starts with the first transaction that committed at or after `from`. The publication has the slot's name. */
  static async start(connection: CaptureConnection, slot: string, from: Lsn): Promise<SlotStream> {
    const [{ setting }] = await connection.query<{ setting: number }>(
      "SELECT setting::int FROM pg_settings WHERE name = 'wal_sender_timeout'",
    );
    const timeout = setting && Math.max(setting, LEAST_TIMEOUT);
    await connection.query(`SET wal_sender_timeout = ${timeout}`);
    const { frames, stream } = await connection.copy(
      `START_REPLICATION SLOT "${slot}" LOGICAL ${formatLsn(from)} (proto_version '1', publication_names '"${slot}"')`,
    );
    return new SlotStream(connection, frames, stream, timeout || Infinity, from);
  }

  /** Waits for at least one frame. */
  async take(): Promise<Uint8Array[]> {
    [this.#isWaiting, this.#elapsed] = [true, 0];
    const frames = await this.frames.take();
    [this.#isWaiting, this.#elapsed] = [false, 0];
    if (frames.length === 0) throw this.frames.lost("the server is shutting down");
    return frames;
  }

  /** Lets the slot advance. Call it only once all that committed before `lsn` is durable here. */
  confirm(lsn: Lsn): void {
    if (lsn !== this.stored) this.#report(this.stored = lsn, false);
  }

  [Symbol.dispose](): void {
    clearInterval(this.#timer);
  }

  #tick(): void {
    const isWaiting = this.#isWaiting;
    this.#elapsed += STATUS_INTERVAL;
    // The reply says how far the server has read, by which the slot advances while the tables are idle.
    if (this.#elapsed < (isWaiting ? 2 * this.timeout : HANG_UP_AFTER)) this.#report(this.stored, isWaiting);
    else this.#hangUp(isWaiting ? this.frames.lost("the server has stopped answering") : new Reconnect());
  }

  #report(lsn: Lsn, wantsReply: boolean): void {
    if (this.stream.writable) this.stream.write(statusFrame(lsn, Date.now(), wantsReply));
  }

  #hangUp(reason: Error): void {
    this[Symbol.dispose]();
    this.frames.fail(reason);
    this.connection[Symbol.asyncDispose]();
  }
}
