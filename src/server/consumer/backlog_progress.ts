import type { InputProgress } from "../../contracts/capabilities.ts";
import { ancestorsOf, bodyOf, type Node } from "../../engine/node.ts";
import type { Clock } from "../../util/clock.ts";
import type { StepBacklog } from "./backlog.ts";

/** Has the steps that follow their input take the backlogs on the way into account. Call it after the brokers' turn. */
export function followBacklogs(nodes: readonly Node[], all: readonly StepBacklog[], clock: Clock): void {
  for (const node of nodes.filter(({ can }) => can.input)) {
    const earlier = new Set(ancestorsOf(node).values().flatMap((each) => each === node ? [] : [each, ...bodyOf(each)]));
    const backlogs = all.filter((backlog) => earlier.has(backlog.node));
    if (backlogs.length === 0) continue;
    const input = node.can.input!, ofTriggers = input.inputProgress, progress = new BacklogProgress(backlogs, clock);
    input.inputProgress = () => progress.behind(ofTriggers?.());
  }
}

/**
 * Knows how far the input has come behind some backlogs, which are given in the order of their steps. A slow step's backlog
 * may never be empty, so a mark follows the records through them, and the input has come as far as the last mark that passed.
 */
export class BacklogProgress {
  #storedUntil = -Infinity;
  /** It waits in the backlog `at`, behind the records that were stored there up to `since`. */
  #mark?: { storedUntil: number; at: number; since: number };

  constructor(readonly backlogs: readonly Pick<StepBacklog, "waitingSince">[], readonly clock: Pick<Clock, "now">) {}

  /** `read` is how far the brokers have been read, if there are any. */
  behind(read: InputProgress | undefined): InputProgress | undefined {
    const { backlogs } = this, now = this.clock.now();
    if (backlogs.every(({ waitingSince }) => waitingSince === Infinity)) {
      [this.#storedUntil, this.#mark] = [-Infinity, undefined];
      return read;
    }
    const { storedUntil = now, isInterleaved = false } = read ?? {};
    const mark = this.#mark ??= { storedUntil, at: 0, since: now };
    while (mark.at < backlogs.length && backlogs[mark.at].waitingSince > mark.since) {
      [mark.at, mark.since] = [mark.at + 1, now];
    }
    if (mark.at === backlogs.length) [this.#storedUntil, this.#mark] = [mark.storedUntil, undefined];
    return { storedUntil: Math.min(this.#storedUntil, storedUntil), caughtUpAt: -Infinity, isInterleaved };
  }
}
