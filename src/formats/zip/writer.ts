import { ZipWriter } from "./library.ts";

export interface NewZipEntry {
  name: string;
  /** The writer keeps each chunk. */
  chunks: Iterable<Uint8Array>;
  /** It may come to 4 GiB or more, which takes a form that older programs can't read. */
  isHuge?: boolean;
}

/** The bytes of an archive. They depend on nothing but the entries. */
export async function* zipOf(entries: Iterable<NewZipEntry>): AsyncGenerator<Uint8Array> {
  let fail: (error: unknown) => void;
  const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>({
    start: (controller) => void (fail = (error) => controller.error(error)),
  });
  const writing = write(entries, writable).catch((error) => fail(error));
  try {
    yield* readable;
  } finally {
    await writing;
  }
}

async function write(entries: Iterable<NewZipEntry>, writable: WritableStream<Uint8Array>): Promise<void> {
  const writer = new ZipWriter(writable, { lastModDate: new Date(1980, 0, 1), extendedTimestamp: false });
  for (const { name, chunks, isHuge = false } of entries) {
    await writer.add(name, ReadableStream.from(chunks), { zip64: isHuge });
  }
  await writer.close();
}
