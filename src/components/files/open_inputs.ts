import type { Input } from "../../formats/blocks/input.ts";
import { type Unpacked, unpacked } from "../../formats/blocks/packing.ts";
import { formatOf, READABLE_FORMATS } from "../../formats/mod.ts";
import type { ReadOptions } from "../../formats/options.ts";
import { reading } from "../../storage/errors.ts";
import { storageOf } from "../../storage/mod.ts";
import { SoharaError } from "../../util/errors.ts";
import { withoutSecrets } from "../../util/paths.ts";
import type { Archives } from "./archives.ts";
import { type InputFile, isNamedAsZip, listInputs } from "./input_list.ts";

export interface SourceInput extends Input {
  /** Without secrets. That of a file in an archive goes through the archive as through a folder. */
  path: string;
}

export interface SourceReading {
  /** The option. */
  format?: string;
  options: ReadOptions;
  note(message: string): void;
}

/** The files that a source reads, with those in an archive in its place. What has to stay open goes into `resources`. */
export async function openInputs(
  patterns: string[],
  wanted: SourceReading,
  resources: DisposableStack,
): Promise<SourceInput[]> {
  const files = withRotatedAlike(await listInputs(patterns)), inputs: SourceInput[] = [];
  let archives: Archives | undefined, mayBeArchive = true;
  for (const file of files) {
    const source = inputOf(file, wanted), isZip = file.within !== undefined || isNamedAsZip(file);
    // Looking into each of many files would open them all twice, and a later pipe may wait for the earlier ones.
    const isSuspect: boolean = files.length === 1 ||
      (mayBeArchive && !file.format && (file === files[0] || !source.isPipe));
    const opened: Unpacked | undefined = isZip || isSuspect ? await source.open() : undefined;
    mayBeArchive = file.within !== undefined || opened?.zip === "archive";
    if (!mayBeArchive) {
      inputs.push(opened ? openedBefore(source, opened, resources) : source);
      continue;
    }
    archives ??= resources.use(new (await import("./archives.ts")).Archives(wanted));
    for (const entry of await archives.inputsOf(file, source, opened!)) {
      inputs.push({ ...entry, path: source.path + entry.name.slice(source.name.length) });
    }
  }
  archives?.refuseUnmatched();
  return inputs;
}

/** What rotation adds to the name of a log: a number or a date, and perhaps a compression. */
const ROTATION = /[.-]\d[\d_-]*(\.(gz|zst))?$/;

/** Gives the rotated copies of a file its format, so that one log does not make two kinds of records. */
function withRotatedAlike(files: InputFile[]): InputFile[] {
  const formats = new Map(files.map(({ path, format }) => [path, format]));
  return files.map((file) => file.format ? file : { ...file, format: formats.get(file.path.replace(ROTATION, "")) });
}

function inputOf(file: InputFile, { format: given, options }: SourceReading): SourceInput {
  const { path, name, size, kind } = file, format = given ?? file.format;
  if (format && !READABLE_FORMATS.includes(formatOf(format))) {
    throw new SoharaError(
      `can't read ${name}: ${
        formatOf(format).title
      } is only written. For its lines, use \`--from text\` or \`format: text\``,
    );
  }
  return {
    path: withoutSecrets(path),
    name,
    size,
    // A server that can't tell whether its file has changed can still be asked again.
    isPipe: kind === "pipe" && !path.includes("://"),
    format,
    encoding: options.encoding ?? servedEncodingOf(file.contentType ?? ""),
    async open() {
      const storage = await storageOf(path), raw = await reading(name, () => storage.open(path));
      return await unpacked(raw, { name, compression: options.compression, format });
    },
  };
}

/** Its next `open` goes on with what has been opened. */
function openedBefore(source: SourceInput, opened: Unpacked, resources: DisposableStack): SourceInput {
  const unused = [opened];
  resources.defer(() => unused.pop()?.input.close());
  return { ...source, open: async () => unused.pop() ?? await source.open() };
}

/** It leaves out what UTF-8 covers, and what is no known encoding, since input is then checked to be UTF-8. */
function servedEncodingOf(contentType: string): string | undefined {
  // Some servers add a charset to every type, binary ones too.
  const charset = /^text\/.*\bcharset="?(?!utf-?8|(?:us-)?ascii)([\w:.-]+)/.exec(contentType)?.[1];
  try {
    return charset && new TextDecoder(charset).encoding;
  } catch {
    return undefined;
  }
}
