import { SoharaError } from "../../util/errors.ts";
import { displayPath, reasonOf } from "../../util/paths.ts";

/** The text of the file that a `ca` option names. */
export function readCertificates(path: string): string {
  try {
    const text = Deno.readTextFileSync(path);
    if (!text.includes("-----BEGIN CERTIFICATE-----")) throw new Error("it holds no certificate in the PEM form");
    return text;
  } catch (cause) {
    throw new SoharaError(`can't use ${displayPath(path)} as \`ca\`: ${reasonOf(cause)}`, { cause });
  }
}
