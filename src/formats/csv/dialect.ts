import type { Dialect } from "../format.ts";
import type { Layout } from "./layout.ts";
import type { CsvSyntax } from "./row.ts";
import type { CsvColumn } from "./typing.ts";

export interface CsvDialect extends Dialect, CsvSyntax {
  columns: CsvColumn[];
  nulls: string[];
  isRagged: boolean;
  /** Without it, every row is a record. */
  layout?: Layout;
  /** Columns that other inputs of the same source have. They are `null` here. */
  absent?: string[];
  /** The rows are those of a sheet, whose cells have [their own types](own_types.ts). */
  hasOwnTypes?: boolean;
}
