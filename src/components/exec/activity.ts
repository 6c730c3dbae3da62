// Answers carry no ids, so only their count pairs them with records, and a count is final only once the child has no more
// to say. Linux shows that in /proc, as what each thread waits for.

/**
 * `idle`: only more input can wake it. `reading`: it is idle, and has neither an event loop nor threads, so it does one thing
 * at a time. `busy`: it computes or sleeps. `unknown`: it may wait for something else.
 */
export type Activity = "idle" | "reading" | "busy" | "unknown";

const READS_PIPE = /pipe_(read|wait)/, POLLS = /ep_poll|epoll/, WAITS_FOR_OWN = /futex|do_wait|sigsuspend/;
const WORKS = /^0$|nanosleep|pipe_write/;
/** What can wake an event loop that has no timer. */
const WAKES_LOOP = /^socket:|timerfd|inotify/;

/** What a process and all its descendants are doing. */
export function activityOf(pid: number): Activity {
  if (Deno.build.os !== "linux") return "unknown";
  try {
    let awaitsInput = false, isConcurrent = false;
    for (const processes = [pid]; processes.length > 0;) {
      const process = `/proc/${processes.pop()}`;
      for (const [index, { name }] of [...Deno.readDirSync(`${process}/task`)].entries()) {
        const thread = `${process}/task/${name}`, wait = Deno.readTextFileSync(`${thread}/wchan`);
        // Other threads of a runtime collect garbage or compile at any time.
        if (WORKS.test(wait)) return index === 0 ? "busy" : "unknown";
        if (POLLS.test(wait) && (hasTimer(thread) || (index === 0 && hasOtherWakers(process)))) return "unknown";
        if (READS_PIPE.test(wait) || POLLS.test(wait)) awaitsInput = true;
        else if (!WAITS_FOR_OWN.test(wait)) return "unknown";
        isConcurrent ||= index > 0 || POLLS.test(wait);
        processes.push(...Deno.readTextFileSync(`${thread}/children`).split(" ").filter(Boolean).map(Number));
      }
    }
    return !awaitsInput ? "unknown" : isConcurrent ? "idle" : "reading";
  } catch {
    // The process has ended, or the system keeps this to itself.
    return "unknown";
  }
}

/** The fourth argument of `epoll_wait` is its timeout, and -1 for none. */
function hasTimer(thread: string): boolean {
  return !Deno.readTextFileSync(`${thread}/syscall`).split(" ")[4]?.endsWith("ffffffff");
}

function hasOtherWakers(process: string): boolean {
  return Iterator.from(Deno.readDirSync(`${process}/fd`))
    .some(({ name }) => WAKES_LOOP.test(Deno.readLinkSync(`${process}/fd/${name}`)));
}
