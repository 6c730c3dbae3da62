import { heap } from "../../bytes/arena.ts";
import type { StepContext } from "../../contracts/context.ts";
import { SoharaError } from "../../util/errors.ts";
import { countedLineage } from "../../data/lineage.ts";
import { displayPath } from "../../util/paths.ts";
import type { Report } from "../../contracts/output.ts";
import type { SchemaColumn } from "../../expr/schema.ts";
import { openSeekable } from "../../formats/parquet/disk.ts";
import { ParquetEncoder } from "../../formats/parquet/encoder.ts";
import type { Compression } from "../../formats/options.ts";
import { writeAll } from "../../formats/file_bytes.ts";
import { Direct } from "./direct.ts";
import { type Destination, explained, type FileWriter, type WriterSettings } from "./file_writer.ts";
import { inputTypes } from "./parquet_types.ts";
import type { PathTemplate } from "./path_template.ts";
import { StagedWriter } from "./staged_writer.ts";

/**
 * The file sink for Parquet. What it writes is a spool of frames, which becomes the file when it is sealed. The option
 * `compression` is that of the pages, and `packing` is what the file's name asks for around the whole.
 */
export async function parquetWriter(
  path: PathTemplate,
  given: WriterSettings,
  { codec, packing, schema }: { codec?: Compression; packing: Compression; schema?: SchemaColumn[] },
  context: StepContext,
): Promise<FileWriter> {
  const encoder = new ParquetEncoder({ ...given, compression: codec }, schema, await inputTypes(context));
  const settings: WriterSettings = { ...given, compression: packing };
  if (context.host.mode === "serve") {
    if (!settings.roll || path.fixed === "-" || packing !== "none") {
      throw new SoharaError(
        `step "${context.step.id}": a server's records never end, so it could never close a Parquet file; ` +
          "give it a path that ends in .parquet and add `roll: 1h` for one file after another, or write JSON Lines",
      );
    }
    return new (await import("./live_writer.ts")).LiveWriter(path, settings, encoder, context);
  }
  settings.convert = async function* (spool) {
    yield* (await import("../../formats/parquet/assemble.ts")).assemble(spool, context.host.threads);
  };
  return new ParquetWriter(path, settings, encoder, context);
}

interface Pipe extends Destination {
  direct: Direct;
  spool: string;
  file: Deno.FsFile;
}

class ParquetWriter extends StagedWriter {
  /** Stdout, pipes and devices, which get their file at the end. */
  readonly #pipes = new Map<string, Pipe | undefined>();

  override async end(): Promise<void> {
    await super.end();
    for (const [path, pipe] of this.#pipes) {
      await explained(path, async () => {
        if (!pipe) return;
        if (!pipe.hasBegun) pipe.write(this.encoder.end(true));
        for await (const bytes of this.settings.convert!(pipe.spool)) await pipe.direct.write(bytes);
      });
    }
  }

  override close(): void {
    super.close();
    for (const pipe of this.#pipes.values()) {
      pipe?.direct.close();
      pipe?.file.close();
      if (pipe) Deno.removeSync(pipe.spool);
    }
  }

  protected override destination(path: string): Destination | Promise<Destination> {
    if (!this.#pipes.has(path)) this.#pipes.set(path, this.#openPipe(path));
    return this.#pipes.get(path) ?? super.destination(path);
  }

  #openPipe(path: string): Pipe | undefined {
    const direct = Direct.open(path, this.settings.compression);
    if (!direct) return undefined;
    const problem = direct.file.isTerminal()
      ? "Parquet is not for a terminal"
      : this.context.state.isDurable && "a flow that can be resumed can't write Parquet to a pipe";
    if (problem) {
      direct.close();
      throw new SoharaError(`${problem}; name a file, as with -o out.parquet`);
    }
    const spool = Deno.makeTempFileSync({ prefix: "sohara-" }), file = Deno.openSync(spool, { write: true });
    return { direct, spool, file, hasBegun: false, write: (bytes) => writeAll(file, bytes) };
  }
}

/** Parquet can't be added to, so a file that is there is turned back into frames, to be written again. */
export async function* framesOf(path: string, compression: Compression): AsyncGenerator<Uint8Array> {
  const { ParquetInput } = await import("../../formats/parquet/input.ts");
  const { batchOf } = await import("../../formats/parquet/backing.ts");
  const name = displayPath(path), encoder = new ParquetEncoder({});
  using file = await openSeekable(path, name, compression);
  for (const slice of new ParquetInput(file, name).slices(0, () => heap)) {
    // The rows of a table can't fail.
    const frame = encoder.encode(batchOf(slice, countedLineage(name, 0, 0), heap), {} as Report);
    yield frame.length > 0 ? frame : encoder.end(true);
  }
}
