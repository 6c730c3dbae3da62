/** All that a double holds exactly. They are parsed, as `10 ** power` may be off. */
export const POWERS_OF_TEN: Float64Array = Float64Array.from({ length: 23 }, (_, power) => Number(`1e${power}`));
