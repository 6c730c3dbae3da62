import type { LogEntry } from "../../contracts/context.ts";
import { displayPath } from "../../util/paths.ts";
import type { Launched } from "../../server/launch.ts";
import { isLogged, reportEntry, type Verbosity } from "../report.ts";
import { formatTable } from "../table.ts";
import { stderr } from "../terminal.ts";

/** A server's log on stderr: text for people, or one JSON object to a line. */
export class ServerLog {
  constructor(readonly format: "text" | "json", readonly verbosity: Verbosity) {}

  /** `facts` go into JSON only. */
  readonly write = (entry: LogEntry, facts?: object): void => {
    if (!isLogged(entry, this.verbosity)) return;
    const { level, flow, step, message } = entry;
    if (this.format === "text") {
      return reportEntry({ level, flow, step: [flow, step].filter(Boolean).join("/"), message });
    }
    stderr.print(JSON.stringify({ time: new Date(), level, flow: flow || undefined, step, message, ...facts }));
  };

  /** A log is kept and passed on, so only a terminal gets the link with the token in it. */
  announce({ server, admin, worker }: Launched): void {
    if (this.verbosity.quiet) return;
    const triggers = server.triggers(), tokenFile = admin?.tokenFile && displayPath(admin.tokenFile);
    const dashboard = admin && `${admin.url}/admin/ui`;
    const workerTokenFile = worker?.tokenFile && displayPath(worker.tokenFile);
    if (this.format === "json") {
      for (const { flow, id: step, type, state, detail } of triggers) {
        this.write({ level: "info", flow, step, message: `the trigger is ${state}` }, { type, detail });
      }
      return this.write({ level: "info", flow: "", message: "ready" }, {
        admin: admin?.url,
        dashboard,
        token_file: tokenFile,
        workers: worker?.url,
        worker_token_file: workerTokenFile,
      });
    }
    const rows = triggers.map(({ flow, id, type, state, detail = "" }) => [`${flow}/${id}`, type, state, detail]);
    for (const line of formatTable(rows)) stderr.print(line);
    if (admin) {
      stderr.print(`admin API on ${admin.url}`, ["dim", tokenFile ? `, token in ${tokenFile}` : ""]);
      const fragment = stderr.isTerminal ? `#token=${encodeURIComponent(admin.token)}` : "";
      // Not through the console, whose lines OpenTelemetry exports.
      stderr.write(`dashboard at ${dashboard}${fragment}\n`);
    }
    if (worker) {
      stderr.print(`workers connect to ${worker.url}`, ["dim", workerTokenFile ? `, token in ${workerTokenFile}` : ""]);
    }
    stderr.print(["green", "ready"]);
  }
}
