import { LOG_LEVELS, type LogEntry } from "../../core/context.ts";
import { displayPath } from "../../core/paths.ts";
import { builtInRegistry } from "../../runtime/registry.ts";
import { launch, type Launched } from "../../server/launch.ts";
import type { Input } from "../command.ts";
import { reportEntry } from "../report.ts";
import { interruption } from "../signals.ts";
import { formatTable } from "../table.ts";
import { stderr } from "../terminal.ts";
import type { SERVE } from "./commands.ts";

export default async function serve(input: Input<typeof SERVE>): Promise<void> {
  const { flows, host, port, admin, adapter, data, var: vars, "admin-token": adminToken } = input;
  const signal = interruption(), stopped = new Promise((resolve) => signal.addEventListener("abort", resolve));
  const threshold = LOG_LEVELS.indexOf(input.debug ? "debug" : input.quiet ? "error" : "info");
  const log = (entry: LogEntry) => {
    if (LOG_LEVELS.indexOf(entry.level) < threshold) return;
    reportEntry({ ...entry, step: [entry.flow, entry.step].filter(Boolean).join("/") });
  };
  const launched = await launch(flows, {
    registry: builtInRegistry(),
    host,
    port,
    admin,
    adminToken,
    adapter,
    data,
    vars,
    log,
  });
  if (!input.quiet) announce(launched);
  await stopped;
  log({ level: "info", flow: "", message: "stopping" });
  await launched.stop();
}

function announce({ server, admin }: Launched): void {
  const rows = server.services.triggers.list()
    .map(({ flow, id, type, state, detail = "" }) => [`${flow}/${id}`, type, state, detail]);
  for (const line of formatTable(rows)) stderr.print(line);
  if (admin) {
    stderr.print(`admin API on ${admin.url}`, [
      "dim",
      admin.tokenFile ? `, token in ${displayPath(admin.tokenFile)}` : "",
    ]);
  }
  stderr.print(["green", "ready"]);
}
