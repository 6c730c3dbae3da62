import type { FormatType } from "../format_type.ts";

export const text: FormatType = {
  name: "text",
  title: "text",
  extensions: ["txt", "log"],
  async streamingReader() {
    const [{ textReader }, { textRecordReader }] = await Promise.all([import("./lines.ts"), import("../logs/text.ts")]);
    return (options) => options.multiline ? textRecordReader(options) : textReader;
  },
  writer: async (options) => (await import("./lines.ts")).textWriter(options),
};
