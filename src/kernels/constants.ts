import { POWERS_OF_TEN } from "../bytes/powers_of_ten.ts";
import { addressOf, permanentBytes } from "./memory.ts";

/** The keys of `true` and `false`. Neither byte occurs in UTF-8. */
export const TRUE_KEY = 0xfd, FALSE_KEY = 0xfc;

const tables = permanentBytes(384), { buffer, byteOffset } = tables;
new Float64Array(buffer, byteOffset).set(POWERS_OF_TEN);
new BigUint64Array(buffer, byteOffset + 184).set(Array.from(POWERS_OF_TEN, (_, power) => 5n ** BigInt(power)));
tables.set([...Array.from("nulltruefalse", (letter) => letter.charCodeAt(0)), TRUE_KEY, FALSE_KEY], 368);

/** The address of the tables that assembly/lib/constants.ts describes. */
export const CONSTANTS: number = addressOf(tables);
