import { formatDuration } from "../../util/duration.ts";
import type { Outcome } from "../../contracts/outcome.ts";
import type { Span } from "../terminal.ts";
import { formatCount, plural } from "../text.ts";

/** `orders: read 1,000 records, wrote 998, 2 failed in 40ms` */
export function summaryLine(flow: string, { status, read, written, failed, milliseconds }: Outcome): Span[] {
  const failures: Span[] = failed ? [", ", ["yellow", `${formatCount(failed)} failed`]] : [];
  const counts = `read ${plural(read, "record")}`;
  const time = formatDuration(milliseconds);
  // What a run that did not succeed wrote to files has been discarded, so that count would mislead.
  if (status !== "succeeded") return [`${flow}: `, ["red", status], ` after ${time}; ${counts}`, ...failures];
  return [["green", flow], `: ${counts}, wrote ${formatCount(written)}`, ...failures, ` in ${time}`];
}

export async function stepTable(steps: Outcome["steps"]): Promise<string> {
  const { formatTable } = await import("../table.ts");
  const rows = Array.from(
    steps,
    ([id, step]) => [id, step.processed, step.emitted, step.filtered, step.failed, formatDuration(step.milliseconds)],
  );
  return formatTable([["step", "in", "out", "filtered", "failed", "time"], ...rows]).join("\n");
}
