import { heap } from "../../bytes/arena.ts";
import { SoharaError } from "../../util/errors.ts";
import type { Chunk } from "../format.ts";
import type { OfAllFiles, ReadOptions } from "../options.ts";
import { allColumnsOf } from "./all_columns.ts";
import { chunkOf } from "./decoder.ts";
import { type InputBlock, readFirstBlock } from "./file_blocks.ts";
import { type Input, openText } from "./input.ts";

/** Enough to tell the format of a file whose name does not. */
const OPENING_BYTES = 2 ** 12;

/** What several inputs have among them, so that a record does not depend on the file that it lies in. */
export async function ofAllFiles(files: Input[], options: ReadOptions, added?: string[]): Promise<OfAllFiles> {
  const allColumns = await allColumnsOf(files, options, added), documents: Input[] = [];
  // Files without an extension are mostly of one kind, and looking into each costs a request where they are remote.
  let mayBeXml = true;
  for (const file of files.filter(({ isPipe }) => !isPipe)) {
    let { format } = file;
    if (!format && mayBeXml && file.size > 0) {
      format = (await firstBlockOf(file, options, OPENING_BYTES))?.format;
      mayBeXml = format === "xml" || documents.length > 0;
    }
    if (format === "xml") documents.push(file);
  }
  if (documents.length < 2) return { allColumns };
  const { allDocumentsOf } = await import("../xml/all_documents.ts");
  return { allColumns, allDocuments: await allDocumentsOf(() => headsOf(documents, options), options) };
}

async function* headsOf(files: Input[], options: ReadOptions): AsyncGenerator<Chunk> {
  for (const file of files) {
    const block = await firstBlockOf(file, options);
    if (block) yield chunkOf(block.bytes, block.length, block.isLast, true);
  }
}

async function firstBlockOf(file: Input, given: ReadOptions, blockBytes?: number): Promise<InputBlock | undefined> {
  const { name, format, encoding } = file, options = { ...given, encoding };
  let input;
  try {
    ({ input } = await openText(file));
    return await readFirstBlock(input, { name, format, options, from: 0, arena: () => heap, blockBytes });
  } catch (error) {
    // The error is reported when the file is read.
    if (!(error instanceof SoharaError)) throw error;
  } finally {
    input?.close();
  }
}
