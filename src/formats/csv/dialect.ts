import type { Dialect } from "../format.ts";
import type { CsvSyntax } from "./row.ts";
import type { CsvColumn } from "./typing.ts";

export interface CsvDialect extends Dialect, CsvSyntax {
  columns: CsvColumn[];
  nulls: string[];
  isRagged: boolean;
}
