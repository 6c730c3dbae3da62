import type { Batch } from "../data/batch.ts";
import { RecordError } from "../util/errors.ts";
import type { Report } from "../contracts/output.ts";
import type { CompiledTemplate } from "./template.ts";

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
