import type { FormatType } from "../format_type.ts";

export const table: FormatType = {
  name: "table",
  title: "a table",
  extensions: [],
  writer: async (options) => ({ encoder: new (await import("./encoder.ts")).TableEncoder(options) }),
};
