import type { FormatType } from "../format_type.ts";

export const xml: FormatType = {
  name: "xml",
  title: "XML",
  extensions: ["xml", "rss", "atom", "kml", "gpx"],
  mediaType: /^(text|application)\/((?!xhtml)[\w.-]+\+)?xml\s*(;|$)/,
  // It is no web page and no workbook. A header such as `<DATE>,<OPEN>` has a delimiter behind its first tag.
  signature:
    /^(?![^]*<(?:!doctype html|html[\s>]))(?!\s*<table[\s>]\s*[^]*<t[dh][\s>])\s*<(\?xml|!--|!DOCTYPE|[a-z_\xc0-\xff][\w:.\x80-\xff-]*(\s+[\w:.-]+\s*=|\s*\/>|>[ \r]*\n\s*<|>\s*<[^]*(<\/|\/>)|>[^<]*<\/[\w:.-]+>\s*(<|$)))/i,
  impliedBy: "record",
  isOptIn: true,
  declaredEncoding: (opening) => /^<\?xml\s[^>]*?\bencoding\s*=\s*["']([\w.:-]+)/.exec(opening)?.[1],
  streamingReader: async () => (await import("./reader.ts")).xmlReader,
};
