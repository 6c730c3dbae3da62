import type { FormatType } from "../format_type.ts";

export const markdown: FormatType = {
  name: "markdown",
  title: "Markdown",
  extensions: ["md", "markdown"],
  writer: async (options) => (await import("./writer.ts")).markdownWriter(options),
};
