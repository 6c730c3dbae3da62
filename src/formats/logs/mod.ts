// Text with a record on each line, or on several. No extension names one of these, as `.log` and `.txt` mean `text`.
import type { FormatType } from "../format_type.ts";
import type { Grammar } from "./grammar.ts";

function readerFor<Layout>(load: () => Promise<Grammar<Layout>>): Pick<FormatType, "extensions" | "streamingReader"> {
  return {
    extensions: [],
    async streamingReader() {
      const [{ logReader }, grammar] = await Promise.all([import("./reader.ts"), load()]);
      return (options) => logReader(grammar, options);
    },
  };
}

const access: FormatType = {
  name: "access",
  title: "an access log",
  signature: /^([^\s,;"]+ )?[^\s,;"]+(, ?[\da-f.:]+)* \S+ \S+ \[\d\d\/\w{3}\/\d{4}(:\d\d){3} [+-]\d{4}\] "/,
  isOptIn: true,
  ...readerFor(async () => (await import("./access.ts")).accessLog),
};

const syslog: FormatType = {
  name: "syslog",
  title: "syslog",
  // Many programs begin their lines with a time too, but then a level stands where the host would.
  signature:
    /^(<\d{1,3}>1 (-|\d{4}-\S+) |(<\d{1,3}>)?([A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d|\d{4}-\d\d-\d\dT[\d:.]+[+-][\d:]+) (?!(TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|FATAL|CRITICAL) )\w[\w.-]* [^\s:,;]+: )/,
  isOptIn: true,
  ...readerFor(async () => (await import("./syslog.ts")).syslog),
};

const logfmt: FormatType = {
  name: "logfmt",
  title: "logfmt",
  mediaType: /\/(x-)?logfmt\b/,
  signature: /^[a-z_][\w.-]*=("[^"\n]*"|[^\s",;]*) [a-z_][\w.-]*=/i,
  isOptIn: true,
  ...readerFor(async () => (await import("./logfmt.ts")).logfmt),
};

const pattern: FormatType = {
  name: "pattern",
  title: "lines with a pattern",
  impliedBy: "pattern",
  ...readerFor(async () => (await import("./pattern.ts")).patternLines),
};

const fixed: FormatType = {
  name: "fixed",
  title: "fixed-width columns",
  impliedBy: "widths",
  ...readerFor(async () => (await import("./fixed.ts")).fixedWidth),
};

export const LOG_FORMATS: FormatType[] = [access, syslog, logfmt, pattern, fixed];
