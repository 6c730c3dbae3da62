import type { ByteInput } from "../../contracts/storage.ts";
import { withRandomAccess } from "../../storage/streams.ts";
import { ofAllFiles } from "../blocks/all_files.ts";
import { openText } from "../blocks/input.ts";
import { type Reading, type ReadPiece, readPieces } from "../blocks/pieces.ts";
import { inputsIn } from "./archive.ts";

/** The records of all the files in a zip archive that does not come from a file source. It takes over the input. */
export async function* piecesOfArchive(archive: ByteInput, reading: Reading): AsyncGenerator<ReadPiece> {
  const { origin, note } = reading, from = reading.from?.entry;
  using file = await withRandomAccess(archive);
  const entries = await inputsIn(file, { ...reading, name: origin.file ?? reading.name });
  const shared = await ofAllFiles(entries, reading.options);
  let base = from?.base ?? 0;
  for (const [index, entry] of entries.entries()) {
    if (index < (from?.index ?? 0)) continue;
    const { name, format } = entry, { input } = await openText(entry), start = base;
    const pieces = readPieces(input, {
      name,
      format,
      options: { ...reading.options, ...shared },
      origin: { ...origin, file: name, position: origin.position + start },
      note,
      from: index === from?.index ? from.cursor : undefined,
    });
    for await (const { piece, cursor, isLast } of pieces) {
      base = start + cursor.offset;
      const next = isLast ? { index: index + 1, base } : { index, base: start, cursor };
      const whole = { offset: base, line: 1, state: 0, entry: next };
      yield { piece, cursor: whole, isLast: isLast && index === entries.length - 1 };
    }
  }
}
