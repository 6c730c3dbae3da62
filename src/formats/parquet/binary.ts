// The bundle replaces this module with one that reads a file beside it.
export { default } from "parquet-wasm/esm/parquet_wasm_bg.wasm" with { type: "bytes" };
