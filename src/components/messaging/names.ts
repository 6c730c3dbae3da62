import type { Batch } from "../../core/batch.ts";
import { RecordError, SoharaError } from "../../core/errors.ts";
import { opt, type Option } from "../../core/options.ts";
import type { Report } from "../../core/step.ts";
import type { CompiledTemplate } from "../../expr/template.ts";

export function nameOption(description: string): Option<string> {
  return opt.text(description).refine((name) => {
    if (name === "") throw new SoharaError("give a name that is not empty");
    return name;
  });
}

/** Gives each row's topic or key. Were it let be empty, all records that lack a field would share one. */
export function naming(
  template: CompiledTemplate,
  option: string,
  batch: Batch,
  report: Report,
): (row: number) => string {
  const render = template.bind(batch, report);
  return (row) => {
    const name = render(row);
    if (name !== "") return name;
    throw new RecordError(`\`${option}\` is empty, as ${template.typed.source} gives nothing for this record`);
  };
}
