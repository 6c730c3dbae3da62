import { main } from "./src/cli/mod.ts";

// Exiting is explicit because a thread may still be blocked in a read of stdin.
if (!("WorkerGlobalScope" in globalThis)) Deno.exit(await main(Deno.args));
