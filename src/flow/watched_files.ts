// A flow that watches a file which it writes would take its own records for new ones, without end.

import type { Template } from "../contracts/options.ts";
import type { PlanStep } from "../contracts/plan.ts";
import { globMatcher } from "../util/glob_search.ts";
import { displayPath, schemeOf } from "../util/paths.ts";
import type { Vertex } from "./graph.ts";
import type { Diagnostics } from "./problems.ts";
import { FILE_TYPES } from "./shared_files.ts";

/** These stand for whatever a record may put into a templated path. */
const SAMPLE_VALUES = ["x", "0", "2027-01-02"], SAMPLE_ROLL = "-20270102T030405.000Z";

export async function refuseWatchedOutputs(watchers: Vertex[], all: Vertex[], diagnostics: Diagnostics): Promise<void> {
  const sinks = all.filter(({ step }) => step.kind === "sink" && FILE_TYPES.includes(step.type));
  for (const { step: watcher } of watchers) {
    const isWatched = await matcherOf(watcher);
    for (const { step, at } of sinks.filter(({ step }) => samplePathsOf(step).some(isWatched))) {
      const watched = [watcher.options.path as string | string[]].flat().map(displayPath).join(", ");
      const problem = `"${watcher.id}" watches ${watched}, so it would read this output again, without end`;
      diagnostics.error(at, `${problem}. Write to another folder, or narrow the pattern`, step.id);
    }
  }
}

async function matcherOf({ trigger, options }: PlanStep): Promise<(path: string) => boolean> {
  const patterns = [options.path as string | string[]].flat(), matchers = await Promise.all(patterns.map(globMatcher));
  const within = (folder: unknown, path: string) => {
    const start = `${folder}`.replace(/\/*$/, "/");
    return folder !== undefined && path.startsWith(start) ? path.slice(start.length) : undefined;
  };
  // A trigger's folder stands for the files in it, and a prefix for all that lies under it.
  const isInFolder = (path: string) =>
    (schemeOf(path) ? /^[^.]/ : /^[^./][^/]*$/).test(within(patterns[0], path) ?? "");
  return (path) =>
    !within(options.done, path) && !within(options.failed, path) &&
    (patterns.includes(path) || matchers.some((matches) => matches(path)) || (!!trigger && isInFolder(path)));
}

function samplePathsOf({ options: { path, roll } }: PlanStep): string[] {
  return SAMPLE_VALUES.map((value) => {
    const sample = (path as Template | undefined)?.parts.map((part) => typeof part === "string" ? part : value).join(
      "",
    );
    return (roll ? sample?.replace(/(\.\w+(\.(gz|zst))?)?$/, `${SAMPLE_ROLL}$&`) : sample) ?? "-";
  });
}
