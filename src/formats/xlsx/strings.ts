import { enlarged, heap } from "../../bytes/arena.ts";
import { ByteWriter } from "../../bytes/bytes.ts";
import type { ZipEntry } from "../zip/reader.ts";
import { characterData, parsePart, unescaped } from "./xml.ts";

/** The texts that the cells of a workbook refer to by number, ready to stand between quotes. */
export class SharedStrings {
  readonly texts: ByteWriter;
  /** Where each text begins, and then where the last one ends. */
  offsets: Int32Array = new Int32Array(1024);
  count = 0;

  /** Room that is not used costs no memory. */
  constructor(room = 0) {
    this.texts = new ByteWriter(room);
  }

  /** What has been written to `texts` since the last call is the next text. */
  endText(): void {
    if (++this.count === this.offsets.length) this.offsets = enlarged(this.offsets, this.count, heap);
    this.offsets[this.count] = this.texts.at;
  }
}

/** The text that some XML stands for, with its quotes doubled. */
export function forQuotes(xml: string): string {
  return /[&<\r"]|_x/.test(xml) ? unescaped(characterData(xml)).replaceAll('"', '""') : xml;
}

export async function readStrings(part: ZipEntry | undefined): Promise<SharedStrings> {
  const strings = new SharedStrings(part?.size);
  if (!part) return strings;
  // A text has several runs if its letters differ in style. Japanese text may also have runs with its reading.
  let isInText = false, isInReading = false;
  await parsePart(part, {
    open(tag) {
      if (tag === "t") isInText = !isInReading;
      else if (tag === "rPh") isInReading = true;
    },
    close(tag) {
      isInText = false;
      if (tag === "si") strings.endText();
      else if (tag === "rPh") isInReading = false;
    },
    text(xml) {
      if (isInText) strings.texts.text(forQuotes(xml));
    },
  });
  return strings;
}
