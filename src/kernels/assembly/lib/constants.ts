// Where each table lies behind the address `CONSTANTS`. src/kernels/constants.ts fills them in.

/** 10 ** 0 to 10 ** 22, as doubles. */
export const POWERS_OF_TEN: usize = 0;
/** 5 ** 0 to 5 ** 22, as integers of 64 bits. */
export const POWERS_OF_FIVE: usize = 184;
export const NULL_WORD: usize = 368, TRUE_WORD: usize = 372, FALSE_WORD: usize = 376;
/** One byte each. */
export const TRUE_KEY: usize = 381, FALSE_KEY: usize = 382;
