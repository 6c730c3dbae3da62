import { enlarged, heap } from "../../bytes/arena.ts";
import { ByteWriter } from "../../bytes/bytes.ts";
import type { ZipEntry } from "../zip/reader.ts";
import { parsePart, unescaped } from "./xml.ts";

/** The texts that the cells of a workbook refer to by number, ready to stand between quotes. */
export class SharedStrings {
  readonly texts: ByteWriter = new ByteWriter();
  /** Where each text begins, and then where the last one ends. */
  offsets: Int32Array = new Int32Array(1024);
  count = 0;

  add(text: string): void {
    this.texts.text(forQuotes(text));
    if (++this.count === this.offsets.length) this.offsets = enlarged(this.offsets, this.count, heap);
    this.offsets[this.count] = this.texts.at;
  }
}

/** A cell's text without the workbook's escapes, and with its quotes doubled. */
export function forQuotes(text: string): string {
  return unescaped(text).replaceAll('"', '""');
}

export async function readStrings(part: ZipEntry | undefined): Promise<SharedStrings> {
  const strings = new SharedStrings();
  if (!part) return strings;
  // A text has several runs if its letters differ in style. Japanese text may also have runs with its reading.
  let text = "", isInText = false, isInReading = false;
  await parsePart(part, {
    open(tag) {
      if (tag === "t") isInText = !isInReading;
      else if (tag === "rPh") isInReading = true;
    },
    close(tag) {
      isInText = false;
      if (tag === "rPh") isInReading = false;
      if (tag !== "si") return;
      strings.add(text);
      text = "";
    },
    text(run) {
      if (isInText) text += run;
    },
  });
  return strings;
}
