import type { WorkerType } from "../../contracts/trigger.ts";
import { SoharaError } from "../../util/errors.ts";
import { opt, type Option } from "../../contracts/options.ts";
import type { StreamWorker } from "./worker.ts";

export const WORKER_TYPE: WorkerType<StreamWorker> = {
  name: "stream",
  summary: "Keeps the clients of streams up to date.",
  start: async (context) => new (await import("./worker.ts")).StreamWorker(context),
  stop: (worker) => worker.close(),
};

export function streamOption(description: string): Option<string> {
  return opt.text(description).refine((name) => {
    if (/^[\p{L}\p{N}_][\p{L}\p{N}_.-]*$/u.test(name)) return name;
    throw new SoharaError("the name of a stream is part of a URL, so keep to letters, digits, `_`, `.` and `-`");
  });
}

/** The options by which a trigger selects streams and groups. */
export const FILTER_OPTIONS = {
  stream: streamOption("Only this stream.").optional(),
  group: opt.text("Only this group.").optional(),
};

export function describeFilter({ stream, group }: { stream?: string; group?: string }): string {
  return `${stream === undefined ? "every stream" : `stream ${stream}`}${
    group === undefined ? "" : `, group ${group}`
  }`;
}

/** Whether each option that is given has the value of the field with its name. */
export function matches(filter: Record<string, string | undefined>, field: (name: string) => unknown): boolean {
  return Object.entries(filter).every(([name, wanted]) => wanted === undefined || field(name) === wanted);
}
