import { normalize } from "pathe";
import type { Batch } from "../../data/batch.ts";
import type { Scope } from "../../contracts/context.ts";
import { RecordError } from "../../util/errors.ts";
import { show } from "../../data/json_write.ts";
import type { Template } from "../../contracts/options.ts";
import { displayPath, schemeOf } from "../../util/paths.ts";
import type { Report } from "../../contracts/output.ts";
import { type CompiledTemplate, compileTemplate } from "../../expr/template.ts";
import { valueEncoderBetween } from "./folder_names.ts";

/** Most file systems allow 255 bytes in a name. */
const MAX_NAME_BYTES = 255;

/** A sink's `path`, which may depend on the record. */
export class PathTemplate {
  /** The path, if it is the same for all records. */
  fixed?: string;
  readonly #template: CompiledTemplate;
  /** The folder before the first `${…}`, with its closing slash. */
  readonly folder: string;

  constructor(readonly template: Template, scope: Scope) {
    const outline = template.parts.map((part) => typeof part === "string" ? part : "x");
    const encoders = outline.map((_, at) =>
      valueEncoderBetween(outline.slice(0, at).join(""), outline.slice(at + 1).join(""))
    );
    // An empty value would make a hidden file such as `.csv`, or skip a folder.
    this.#template = compileTemplate(template, scope, (text, at) => (encoders[at]?.(text) ?? text) || "_");
    this.fixed = this.#template.constant;
    const start = template.parts[0] as string;
    this.folder = normalized(start.slice(0, start.lastIndexOf("/") + 1));
  }

  /** The batch's rows by the file that they belong in. */
  partition(batch: Batch, report: Report): Map<string, Batch> {
    if (this.fixed !== undefined) return new Map([[this.fixed, batch]]);
    const render = this.#template.bind(batch, report);
    const bySpelling = new Map<string, number[]>(), byPath = new Map<string, number[]>();
    for (const row of batch.rows) {
      try {
        const spelling = render(row);
        let rows = bySpelling.get(spelling);
        if (!rows) {
          const path = this.#checked(spelling);
          if (!byPath.has(path)) byPath.set(path, []);
          bySpelling.set(spelling, rows = byPath.get(path)!);
        }
        rows.push(row);
      } catch (error) {
        if (!(error instanceof RecordError)) throw error;
        report.fail(batch, row, error);
      }
    }
    return new Map(Array.from(byPath, ([path, rows]) => [path, batch.select(Int32Array.from(rows))]));
  }

  #checked(spelling: string): string {
    const path = normalized(spelling);
    const names = path.slice(this.folder.length).split("/");
    const shown = show(displayPath(spelling));
    if (!path.startsWith(this.folder) || names.at(-1) === "") {
      throw new RecordError(
        `the path ${shown} names no file inside ${displayPath(this.folder) || "./"}; clean the value with \`replace\``,
      );
    }
    if (path.includes("\0") || names.some((name) => new TextEncoder().encode(name).length > MAX_NAME_BYTES)) {
      throw new RecordError(`${shown} is too long for a file name, or holds a NUL; shorten the value with \`substr\``);
    }
    return path;
  }
}

/** Resolves `.` and `..`, and keeps the two slashes behind a scheme. */
function normalized(path: string): string {
  const start = schemeOf(path) ? path.indexOf("//") + 1 : 0;
  return path.slice(0, start) + normalize(path.slice(start));
}
