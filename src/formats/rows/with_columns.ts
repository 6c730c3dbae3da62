import type { Encoder } from "../format.ts";
import { OutputColumns } from "./output_columns.ts";

/** Applies the option `columns` for a format that has no header. */
export function withColumns(names: string[] | undefined, encoder: Encoder): Encoder {
  if (!names) return encoder;
  const chosen = new OutputColumns(names);
  return {
    ...encoder,
    encode(given, report) {
      const { batch, columns } = chosen.fit(given, report);
      return encoder.encode(batch.project(new Map(columns.map((column, i) => [names[i], column]))), report);
    },
  };
}
