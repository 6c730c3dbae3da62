// The client for workers, which runs on Node.js 20 and later and on Deno. So it uses nothing of Deno's own, nothing that
// is newer than that Node.js, and nothing of Sohara but the protocol. See docs/worker-client.md.

export { WorkerError } from "./errors.ts";
export { LongNumber } from "./json.ts";
export type * from "./types.ts";
export { connect } from "./worker.ts";
