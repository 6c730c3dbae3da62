import type { ByteInput } from "../../contracts/storage.ts";
import type { Compression } from "../options.ts";
import { transcoded, type Unpacked } from "./packing.ts";

/** One file to read, which lies in a storage or in an archive. */
export interface Input {
  /** For messages and `meta("file")`. */
  name: string;
  /** 0 where it is not known. */
  size: number;
  /** It can be opened only once. */
  isPipe?: boolean;
  /** What an option, its name or its server says. Without one, its contents tell. */
  format?: string;
  /** What an option or its server says. */
  encoding?: string;
  open(): Promise<Unpacked>;
}

/** Opens an input, in UTF-8 if it is text. */
export async function openText(source: Input): Promise<{ input: ByteInput; compression: Compression }> {
  const opened = await source.open();
  return { input: await transcoded(opened, source), compression: opened.compression };
}
