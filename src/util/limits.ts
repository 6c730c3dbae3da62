export const MAX_RECORD_BYTES = 64 * 2 ** 20;
export const MAX_DEPTH = 256;
export const MAX_FLOW_BYTES = 4 * 2 ** 20;
