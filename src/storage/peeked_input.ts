import type { ByteInput, FillEnd, RandomAccessFile } from "../contracts/storage.ts";

/** How many milliseconds the bytes of a pipe wait for more before they are looked at. */
const PATIENCE = 20;

/** An input whose first bytes can be looked at, and are then read as if they had not been. */
export class PeekedInput implements ByteInput {
  /** What has been looked at, and not yet read. */
  opening: Uint8Array = new Uint8Array();
  /** How many bytes have been read. */
  count = 0;
  /** It gets the new `count`, and may throw to end the reading. */
  onRead?: (count: number) => void;

  constructor(readonly input: ByteInput) {}

  get size(): number | undefined {
    return this.input.size;
  }

  get consumed(): number {
    return this.input.consumed;
  }

  get randomAccess(): RandomAccessFile | undefined {
    return this.input.randomAccess;
  }

  /** Makes `opening` this long, unless the input ends or less `isEnough`. */
  async peek(length: number, isEnough?: (opening: Uint8Array) => boolean): Promise<void> {
    const buffer = new Uint8Array(length);
    buffer.set(this.opening);
    for (let end: FillEnd = "stalled"; end === "stalled" && !isEnough?.(this.opening);) {
      const read = await this.input.fill(buffer, this.opening.length, PATIENCE);
      this.opening = buffer.subarray(0, read.count);
      end = read.end;
    }
  }

  async fill(buffer: Uint8Array, count: number, patience: number): Promise<{ count: number; end: FillEnd }> {
    const first = this.opening.subarray(0, buffer.length - count);
    buffer.set(first, count);
    this.opening = this.opening.subarray(first.length);
    const read = this.opening.length > 0
      ? { count: buffer.length, end: "full" as const }
      : await this.input.fill(buffer, count + first.length, patience);
    this.count += read.count - count;
    this.onRead?.(this.count);
    return read;
  }

  seek(offset: number): boolean {
    if (!this.input.seek(offset)) return false;
    this.opening = new Uint8Array();
    return true;
  }

  close(): void {
    this.input.close();
  }
}
