import type { FormatType } from "../format_type.ts";

/** `delimiters` are those that a reader chooses from. The first is the default. */
function delimited(delimiters: string): Pick<FormatType, "isDelimited" | "streamingReader" | "writer"> {
  return {
    isDelimited: true,
    async streamingReader() {
      const { csvReader } = await import("./reader.ts");
      return (options) => csvReader(options, delimiters);
    },
    writer: async (options) => (await import("./writer.ts")).csvWriter(options, delimiters),
  };
}

export const csv: FormatType = {
  name: "csv",
  title: "CSV",
  extensions: ["csv"],
  mediaType: /\/csv\b/,
  ...delimited(",;\t|"),
};

export const tsv: FormatType = {
  name: "tsv",
  title: "TSV",
  extensions: ["tsv", "tab"],
  mediaType: /tab-separated/,
  ...delimited("\t,;|"),
};
