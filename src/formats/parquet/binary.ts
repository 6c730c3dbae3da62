// The bundle replaces this module with one that reads a file beside it.
import bytes from "parquet-wasm/esm/parquet_wasm_bg.wasm" with { type: "bytes" };

export default (): Uint8Array => bytes;
