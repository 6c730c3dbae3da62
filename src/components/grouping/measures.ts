// What the reducers of statistics share. They take the values that `avg` takes, as doubles.

import { ByteWriter, decodeText } from "../../bytes/bytes.ts";
import { shareUnit, unitsDiffer } from "../../data/meaning.ts";
import { RecordError } from "../../util/errors.ts";
import { readAddends } from "./addends.ts";
import { type OperandReader, Reducer } from "./reducer.ts";

export interface Measures {
  /** NaN for a value that is missing. */
  numbers: Float64Array;
  /** By index, for the amounts that have one. Absent when there is none. */
  units?: string[];
}

export const readMeasures: OperandReader<Measures> = (batch, column, refuse) => {
  const { numbers, long, units } = readAddends(batch, column, refuse);
  for (const [index, digits] of long) numbers[index] = Number(digits);
  return { numbers, units };
};

const spelling = new ByteWriter();

/** A group's first cell holds the unit of its amounts, if they have one. */
export abstract class Statistic extends Reducer<Measures> {
  override readonly conflictsOnUnitsOnly = true;

  /** Takes in a number that is not NaN. */
  protected abstract take(id: number, number: number): void;

  /** `take` for each number, passing over NaN. */
  protected abstract takeAll(ids: Int32Array, numbers: Float64Array): void;

  override conflict(id: number, { units }: Measures, index: number): RecordError | undefined {
    const unit = units?.[index], held = unit ? this.#unitOf(id) : "";
    if (!unit || shareUnit(held, unit)) return undefined;
    return new RecordError(`in \`${this.title}\`: ${unitsDiffer(held, unit).message}`);
  }

  add(id: number, measures: Measures, index: number): void {
    const number = measures.numbers[index];
    if (measures.units) this.#noteUnit(id, measures, index);
    if (number === number) this.take(id, number);
  }

  override addAll(ids: Int32Array, measures: Measures): void {
    if (measures.units) ids.forEach((id, index) => this.#noteUnit(id, measures, index));
    this.takeAll(ids, measures.numbers);
  }

  #unitOf(id: number): string {
    const { cells } = this;
    return decodeText(cells.bytes, cells.start(id), cells.start(id) + cells.length(id));
  }

  #noteUnit(id: number, measures: Measures, index: number): void {
    const error = this.conflict(id, measures, index), unit = measures.units![index];
    if (error) throw error;
    if (!unit || this.cells.length(id) > 0) return;
    spelling.at = 0;
    spelling.text(unit);
    this.cells.set(id, spelling.view, 0, spelling.at);
  }
}
