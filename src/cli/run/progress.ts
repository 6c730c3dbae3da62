import { formatDuration } from "../../util/duration.ts";
import type { Progress } from "../../contracts/outcome.ts";
import { stderr } from "../terminal.ts";
import { formatCount, plural } from "../text.ts";

/** Short runs show no bar. */
const FIRST_DRAW_MS = 500;
const REDRAW_MS = 100;
const BAR_WIDTH = 24;
const ERASE_LINE = "\r\x1b[K";

/** One line on stderr, which must be a terminal. It is drawn as progress is reported, so it needs no timer. */
export class ProgressBar {
  readonly #started = performance.now();
  #nextDraw = FIRST_DRAW_MS;
  #isShown = false;

  update(progress: Progress): void {
    const elapsed = performance.now() - this.#started;
    if (elapsed < this.#nextDraw) return;
    this.#nextDraw = elapsed + REDRAW_MS;
    this.#isShown = true;
    // With wrapping off, a narrow terminal cuts the line short instead of scrolling.
    stderr.write(`${ERASE_LINE}\x1b[?7l${progressLine(progress, elapsed)}\x1b[?7h`);
  }

  /** Makes way for other text. */
  clear(): void {
    if (this.#isShown) stderr.write(ERASE_LINE);
    this.#isShown = false;
  }
}

function progressLine({ read, fraction }: Progress, elapsed: number): string {
  const counts = `${plural(read, "record")}  ${formatCount(Math.round(read / elapsed * 1000))}/s`;
  if (!fraction) return `${counts}  ${formatDuration(elapsed)}`;
  const bar = "█".repeat(Math.floor(fraction * BAR_WIDTH)).padEnd(BAR_WIDTH, "░");
  const left = Math.ceil(elapsed * (1 - fraction) / fraction / 1000) * 1000;
  return `${bar} ${Math.floor(fraction * 100)}%  ${counts}  ${formatDuration(left)} left`;
}
