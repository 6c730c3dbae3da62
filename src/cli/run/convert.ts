import { statIfExists } from "../../storage/local/disk.ts";
import { UsageError } from "../../util/errors.ts";
import { schemeOf, withoutSecrets } from "../../util/paths.ts";
import type { Input } from "../command.ts";
import type { CONVERT } from "../declarations.ts";
import { shellWord } from "../text.ts";
import run from "./mod.ts";

/** A file that exists is more likely one more input, and the advice must not overwrite it. */
function isLastAnOutput(files: string[]): boolean {
  return files.length > 1 && !schemeOf(files.at(-1)!) && !statIfExists(files.at(-1)!);
}

/** A run whose only step is its source. */
export default function convert(input: Input<typeof CONVERT>): Promise<number> {
  const { files, output, to } = input;
  if (output === undefined && to === undefined) {
    const [inputs, last] = isLastAnOutput(files) ? [files.slice(0, -1), files.at(-1)!] : [files, "out.parquet"];
    const example = ["sohara", "convert", ...inputs.slice(0, 3), "-o", last].map(withoutSecrets).map(shellWord).join(
      " ",
    );
    throw new UsageError(`name the output with -o, or its format with --to, as in: ${example}`);
  }
  const step = ["file: -, id: stdin, kind: source"];
  return run({ ...input, step, flow: undefined, save: undefined, var: new Map(), resume: false }, "convert");
}
