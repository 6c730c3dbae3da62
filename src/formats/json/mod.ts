import type { FormatType } from "../format_type.ts";

function readerWith(expectsLines: boolean): FormatType["streamingReader"] {
  return async () => {
    const { jsonReader } = await import("./reader.ts");
    return () => jsonReader(expectsLines);
  };
}

export const json: FormatType = {
  name: "json",
  title: "JSON",
  extensions: ["json"],
  mediaType: /[/+]json\b(?!-lines)/,
  needsClosing: "a JSON array",
  streamingReader: readerWith(false),
  writer: async (options) => (await import("./writer.ts")).jsonWriter(options, true),
};

export const jsonl: FormatType = {
  name: "jsonl",
  title: "JSON Lines",
  extensions: ["jsonl", "ndjson", "jsonlines"],
  mediaType: /ndjson|jsonl|json-lines/,
  streamingReader: readerWith(true),
  writer: async (options) => (await import("./writer.ts")).jsonWriter(options, false),
};
