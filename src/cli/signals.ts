import { EXIT } from "./command.ts";

/** Aborts at the first SIGINT or SIGTERM, so that work can stop gracefully. A second one exits at once. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  const interrupt = () => controller.signal.aborted ? Deno.exit(EXIT.interrupted) : controller.abort();
  Deno.addSignalListener("SIGINT", interrupt);
  Deno.addSignalListener(Deno.build.os === "windows" ? "SIGBREAK" : "SIGTERM", interrupt);
  return controller.signal;
}
