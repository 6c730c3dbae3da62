import type { FormatType } from "../format_type.ts";

export const parquet: FormatType = {
  name: "parquet",
  title: "Parquet",
  extensions: ["parquet", "parq", "pq"],
  mediaType: /^application\/(vnd\.apache\.|x-)?parquet\b/,
  // deno-lint-ignore no-control-regex
  magic: /^PAR1\x15/,
  needsClosing: "a Parquet file",
  innerCompression: "that of the pages, and Snappy by default",
  wholeFileReader: async () => (await import("./reader.ts")).parquetReader,
  writer: async (options) => await (await import("./writer.ts")).parquetWriter(options),
  async *assemble(spool, threads) {
    yield* (await import("./assemble.ts")).assemble(spool, threads);
  },
};
