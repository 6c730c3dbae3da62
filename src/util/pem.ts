import { SoharaError } from "./errors.ts";
import { displayPath, reasonOf } from "./paths.ts";

/** The text of the file of certificates that an option names. */
export function readCertificates(path: string, option = "ca"): string {
  return readPem(path, option, "certificate", /-----BEGIN CERTIFICATE-----/);
}

export function readPrivateKey(path: string, option: string): string {
  return readPem(path, option, "private key without a passphrase", /-----BEGIN (?!ENCRYPTED)[A-Z ]*PRIVATE KEY-----/);
}

function readPem(path: string, option: string, what: string, opening: RegExp): string {
  try {
    const text = Deno.readTextFileSync(path);
    if (!opening.test(text)) throw new Error(`it holds no ${what} in the PEM form`);
    return text;
  } catch (cause) {
    throw new SoharaError(`can't use ${displayPath(path)} as \`${option}\`: ${reasonOf(cause)}`, { cause });
  }
}
