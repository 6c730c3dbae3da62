import type { FormatType } from "../format_type.ts";

export const text: FormatType = {
  name: "text",
  title: "text",
  extensions: ["txt", "log"],
  async streamingReader() {
    const { textReader } = await import("./lines.ts");
    return () => textReader;
  },
  writer: async (options) => (await import("./lines.ts")).textWriter(options),
};
