import type { Batch } from "../../data/batch.ts";
import type { StepContext } from "../../contracts/context.ts";
import type { Template } from "../../contracts/options.ts";
import { displayPath } from "../../util/paths.ts";
import type { Report } from "../../contracts/output.ts";
import { statIfExists } from "./disk.ts";
import { PathTemplate } from "./path_template.ts";

/** For the trial of a served flow: where a file exists, a new one beside it takes its place. */
export class DryRunPaths extends PathTemplate {
  readonly #aside = new Map<string, string>();

  constructor(template: Template, readonly context: StepContext) {
    super(template, context.scope);
    this.fixed &&= this.#spare(this.fixed);
  }

  override partition(batch: Batch, report: Report): Map<string, Batch> {
    if (this.fixed !== undefined) return super.partition(batch, report);
    return new Map(Array.from(super.partition(batch, report), ([path, rows]) => [this.#spare(path), rows]));
  }

  #spare(path: string): string {
    return this.#aside.getOrInsertComputed(path, () => {
      let free = path;
      for (let count = 1; path !== "-" && statIfExists(free)?.isFile; count++) {
        free = path.replace(/(\.\w+(\.(gz|zst))?)?$/i, `.trial${count > 1 ? `-${count}` : ""}$&`);
      }
      if (free !== path) {
        this.context.log("info", `a trial leaves ${displayPath(path)} alone, and writes ${displayPath(free)}`);
      }
      return free;
    });
  }
}
