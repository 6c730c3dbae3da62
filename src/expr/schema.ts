import type { Batch } from "../data/batch.ts";
import { type Column, ValueColumn } from "../data/column.ts";
import { RecordError, SoharaError } from "../util/errors.ts";
import { show, toText } from "../data/json_write.ts";
import { isText } from "../data/notation.ts";
import { compareNumbers, Decimal, numberFromJson, toDouble } from "../data/number.ts";
import { opt, type Option } from "../contracts/options.ts";
import type { Report } from "../contracts/output.ts";
import { dayNumber, SECONDS_PER_DAY } from "../data/time/calendar.ts";
import type { Value } from "../data/value.ts";
import { AllReasons } from "./all_reasons.ts";
import { finite } from "./arithmetic.ts";
import { readPath } from "./compile.ts";
import { ComputedColumn } from "./computed_column.ts";
import { isBlank, needBoolean, needNumber } from "./convert.ts";
import { parseJsonText } from "./functions/conversions.ts";
import { objectsOf, visitRows } from "./rows.ts";
import { TextColumn } from "./text/column.ts";
import { NONE, pushTime } from "./text/stack.ts";
import { readerOf } from "./time/format.ts";
import { readSpelt, readTime } from "./time/read.ts";
import { instantOf, UTC, zoneOf } from "./time/zone.ts";

const TYPES = ["string", "int", "float", "decimal", "bool", "date", "timestamp", "json"] as const;
export type ColumnType = typeof TYPES[number];

export interface SchemaColumn {
  name: string;
  type: ColumnType;
  nullable: boolean;
  format?: string;
  zone?: string;
}

const columnOption = opt.object({
  name: opt.text("The name of a top-level field."),
  type: opt.choice(TYPES, "What its values are converted to."),
  nullable: opt.flag("Whether it may be missing, `null` or empty.").default(true),
  format: opt.text("For `date` and `timestamp`: how the values are spelt, such as `%d/%m/%Y`.").optional(),
  zone: opt.text("For `timestamp`: the zone of values that have no offset. The default is UTC.").optional(),
}).refine((column): SchemaColumn => {
  const { type, format, zone } = column;
  if (format !== undefined) {
    if (type !== "date" && type !== "timestamp") throw new SoharaError("only a date or a timestamp takes a format");
    readerOf(format);
  }
  if (zone !== undefined) {
    if (type !== "timestamp") throw new SoharaError("only a timestamp takes a zone");
    zoneOf(zone);
  }
  return column;
});

export const schemaOption: Option<SchemaColumn[]> = opt
  .list(
    columnOption,
    "Fields to convert. A record with a value that does not fit fails, and other fields stay as they are.",
  )
  .refine((columns) => {
    const repeated = columns.find(({ name }, index) => columns.findIndex((each) => each.name === name) < index);
    if (repeated) throw new SoharaError(`the column ${JSON.stringify(repeated.name)} is listed twice`);
    return columns;
  });

/** For a source or a sink: the columns, alone or under `columns` as in the `schema` step. */
export const attachedSchemaOption: Option<SchemaColumn[] | undefined> = opt.either(
  [schemaOption, opt.object({ columns: schemaOption }).refine(({ columns }) => columns)],
  schemaOption.description,
).optional();

type Conversion<T> = (value: Value, column: SchemaColumn) => T;

/** Each of these and of `TIMES` takes a value that is not blank. */
const CONVERSIONS: Record<Exclude<ColumnType, keyof typeof TIMES>, Conversion<Value>> = {
  string: toText,
  int(value) {
    const number = needNumber(value);
    if (Number.isSafeInteger(number)) return number;
    const whole = Decimal.of(number).rounded(0);
    if (compareNumbers(whole, number) !== 0) throw new RecordError(`${show(value)} is not a whole number`);
    return numberFromJson(whole.text);
  },
  float: (value) => finite(toDouble(needNumber(value))),
  decimal: (value) => Decimal.of(needNumber(value)),
  bool: needBoolean,
  json: (value) => isText(value) ? parseJsonText(String(value)) : value,
};

const TIMES = {
  // The day as it was written, whatever the time and offset beside it.
  date(value, { format }) {
    const { year, month, day } = readSpelt(value, format);
    return pushTime({ seconds: dayNumber(year, month, day) * SECONDS_PER_DAY, nanos: 0, isDay: true });
  },
  timestamp(value, { format, zone }) {
    const where = zone === undefined ? UTC : zoneOf(zone);
    const { seconds, nanos, isDay } = readTime(value, format, where);
    return pushTime({ seconds: isDay ? instantOf(seconds, where) : seconds, nanos, isDay: false });
  },
} satisfies Record<string, Conversion<number>>;

/** Converts the listed fields. Records that fail are reported as they came, and left out. */
export function compileSchema(columns: readonly SchemaColumn[]): (batch: Batch, report: Report) => Batch {
  return (input, outer) => {
    const objects = objectsOf(input, outer), reasons = new AllReasons(input, outer);
    return reasons.settle(columns.reduce((batch, column) => convertColumn(batch, column, reasons), objects));
  };
}

function convertColumn(batch: Batch, declared: SchemaColumn, report: Report): Batch {
  const { name, type } = declared, source = readPath(batch, [name], report);
  const filled = (column: Column, fill: (row: number) => void) => {
    // A row that fails stays, so that its other columns are checked too.
    visitRows(batch, report, fill);
    return batch.with(batch.match(name), column);
  };
  if (type === "date" || type === "timestamp") {
    const texts = new TextColumn(batch), push = converter(declared, TIMES[type], () => NONE);
    // The format is for text, and not for what the input has as a date.
    const pushDate = converter({ ...declared, format: undefined }, TIMES[type], () => NONE);
    const isDate = (row: number) => declared.format !== undefined && source.isDate(row);
    return filled(texts, (row) => texts.take(row, (isDate(row) ? pushDate : push)(source.value(row))));
  }
  const convert = converter(declared, CONVERSIONS[type], (blank) => type === "string" ? blank : null);
  if (type === "int" || type === "float" || type === "decimal") {
    const results = new ComputedColumn(batch), numbers = type === "decimal" ? undefined : batch.numbers(source);
    return filled(results, (row) => {
      const number = numbers ? numbers[row] : NaN,
        fits = type === "int" ? Number.isSafeInteger(number) : number === number;
      results.set(row, fits ? number : convert(source.value(row)));
    });
  }
  const values: Value[] = new Array(batch.backing.rowCount);
  return filled(new ValueColumn(values), (row) => values[row] = convert(source.value(row)));
}

function converter<T>(column: SchemaColumn, convert: Conversion<T>, ofBlank: (blank: Value) => T): (value: Value) => T {
  const { name, type, nullable } = column;
  return (value) => {
    if (isBlank(value)) {
      if (!nullable) {
        throw new RecordError(`${name} is ${value === null ? "null or missing" : "empty"}, and is not nullable`);
      }
      return ofBlank(value);
    }
    try {
      return convert(value, column);
    } catch (error) {
      throw error instanceof RecordError ? new RecordError(`${name} must be of type ${type}: ${error.message}`) : error;
    }
  };
}
