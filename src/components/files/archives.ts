import type { ByteRange, RandomAccessFile } from "../../contracts/storage.ts";
import type { Input } from "../../formats/blocks/input.ts";
import type { Unpacked } from "../../formats/blocks/packing.ts";
import { refuseInput } from "../../formats/unsupported.ts";
import { type ArchiveReading, inputsIn } from "../../formats/zip/archive.ts";
import { NoEntryMatches } from "../../formats/zip/selection.ts";
import { ReadWindow } from "../../storage/remote/read_window.ts";
import { withRandomAccess } from "../../storage/streams.ts";
import { SoharaError } from "../../util/errors.ts";
import type { InputFile } from "./input_list.ts";

/** Enough to tell what a file is. */
const HEAD_BYTES = 1024;

/**
 * The zip archives among a source's inputs. There may be more of them than a process can keep open, and they are read
 * one after another, so only the last one used is open. Those that had to be copied stay open too.
 */
export class Archives implements Disposable {
  readonly #copies = new DisposableStack();
  /** An archive of small files would otherwise take three requests for each. */
  readonly #window = new ReadWindow();
  #open?: { source: Input; file: Promise<RandomAccessFile> };
  /** By pattern: the error to give if it matches in none of its archives. */
  readonly #misses = new Map<string, NoEntryMatches | undefined>();

  constructor(readonly reading: Pick<ArchiveReading, "format" | "options" | "note">) {}

  /** The files to read in an archive, of which `opened` is taken over. */
  async inputsOf(stored: InputFile, source: Input, opened: Unpacked): Promise<Input[]> {
    const { name, within, pattern } = stored;
    if (!opened.zip) await refuseAsArchive(name, opened);
    const { randomAccess, size: packedSize } = opened.input;
    const file = randomAccess && !source.isPipe
      ? this.#reopening(source, randomAccess)
      : this.#copies.use(await withRandomAccess(opened.input));
    try {
      const isRemote = !!randomAccess && stored.path.includes("://");
      const inputs = await inputsIn(isRemote ? this.#window.over(file) : file, {
        ...this.reading,
        name,
        within,
        packedSize,
      });
      this.#misses.set(pattern, undefined);
      return inputs;
    } catch (error) {
      if (!(error instanceof NoEntryMatches)) throw error;
      this.#misses.getOrInsert(pattern, error);
      return [];
    }
  }

  refuseUnmatched(): void {
    for (const error of this.#misses.values()) if (error) throw error;
  }

  [Symbol.dispose](): void {
    this.#replace();
    this.#copies.dispose();
  }

  #reopening(source: Input, first: RandomAccessFile): RandomAccessFile {
    this.#replace({ source, file: Promise.resolve(first) });
    const current = () => {
      if (this.#open?.source !== source) this.#replace({ source, file: reopened(source, first.size) });
      return this.#open!.file;
    };
    return {
      size: first.size,
      async *stream(range: ByteRange) {
        yield* (await current()).stream(range);
      },
      load: async (ranges) => (await current()).load(ranges),
      [Symbol.dispose]() {},
    };
  }

  #replace(next?: { source: Input; file: Promise<RandomAccessFile> }): void {
    this.#open?.file.then((file) => file[Symbol.dispose](), () => {});
    this.#open = next;
  }
}

async function reopened(source: Input, size: number): Promise<RandomAccessFile> {
  const file = await withRandomAccess((await source.open()).input);
  if (file.size === size) return file;
  file[Symbol.dispose]();
  throw new SoharaError(`${source.name} has changed while it was being read; run again once it is complete`);
}

async function refuseAsArchive(name: string, { input }: Unpacked): Promise<never> {
  const head = new Uint8Array(HEAD_BYTES), { count } = await input.fill(head, 0, 0).finally(() => input.close());
  refuseInput(name, head.subarray(0, count), undefined);
  throw new SoharaError(`${name} is no zip archive, so it has no files in it; end the path with its name`);
}
