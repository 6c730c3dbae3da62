import { builtInRegistry } from "../../runtime/registry.ts";
import { launch } from "../../server/launch.ts";
import type { Input } from "../command.ts";
import { interruption } from "../signals.ts";
import { stderr } from "../terminal.ts";
import type { SERVE } from "./declarations.ts";
import { ServerLog } from "./logging.ts";

export default async function serve(input: Input<typeof SERVE>): Promise<void> {
  const { flows, host, port, admin, adapter, data, var: vars, "admin-token": adminToken } = input;
  const signal = interruption(), stopped = new Promise((resolve) => signal.addEventListener("abort", resolve));
  const format = input["log-format"] ?? (stderr.isTerminal ? "text" : "json");
  const log = new ServerLog(format, input);
  const launched = await launch(flows, {
    registry: builtInRegistry(),
    host,
    port,
    admin,
    adminToken,
    adapter,
    data,
    vars,
    publicUrl: input["public-url"],
    log: log.write,
  });
  log.announce(launched);
  await stopped;
  log.write({ level: "info", flow: "", message: "stopping" });
  await launched.stop();
}
