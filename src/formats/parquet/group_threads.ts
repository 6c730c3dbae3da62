import { KernelArena } from "../../kernels/memory.ts";
import { type EncodedGroup, encodeGroup, type GroupJob } from "./row_group.ts";

// A thread runs this same module, which works from source and from any chunk of a bundle alike.
const NAME = "sohara-parquet";

/** A thread takes as long to start as this many row groups take to encode. */
const GROUPS_PER_THREAD = 2;
/** One job to work on, and one waiting while the main thread is busy with its own. */
const JOBS_PER_THREAD = 2;

interface Request {
  job: GroupJob;
  index: number;
  /** The main thread is done with the groups before this one, which it reads in the memory of their threads. */
  given: number;
}

/** Encodes the row groups, with the help of other threads where there are many, and gives them in order. Each is valid until the next. */
export async function* encodeGroups(jobs: GroupJob[], threadCount: number): AsyncGenerator<EncodedGroup> {
  const results = new Map<number, EncodedGroup>(), arenas = new Map<number, KernelArena>();
  let given = 0, taken = 0, failure: Error | undefined, changed = Promise.withResolvers<void>();
  const count = Math.max(Math.min(threadCount, Math.floor(jobs.length / GROUPS_PER_THREAD)) - 1, 0);
  const hasRoom = () => taken < Math.min(jobs.length, given + 2 * JOBS_PER_THREAD * (count + 1));
  const threads = Array.from({ length: count }, () => {
    const thread = { worker: new Worker(import.meta.url, { type: "module", name: NAME }), waiting: [] as number[] };
    thread.worker.onmessage = ({ data }: MessageEvent<EncodedGroup>) => {
      results.set(thread.waiting.shift()!, data);
      changed.resolve();
    };
    thread.worker.onerror = (event) => {
      event.preventDefault();
      failure = new Error(event.message);
      changed.resolve();
    };
    return thread;
  });
  try {
    while (given < jobs.length) {
      if (failure) throw failure;
      const isMine = !results.has(given) && hasRoom(), mine = isMine ? taken++ : -1;
      for (const { worker, waiting } of threads) {
        // The last jobs don't wait behind others, as the main thread would be left idle.
        while (waiting.length < (jobs.length - taken > count + 1 ? JOBS_PER_THREAD : 1) && hasRoom()) {
          waiting.push(taken);
          worker.postMessage({ job: jobs[taken], index: taken++, given } satisfies Request);
        }
      }
      if (isMine) {
        arenas.set(mine, new KernelArena());
        results.set(mine, await encodeGroup(jobs[mine], arenas.get(mine)!));
        // Messages and signals are handled only while this thread is idle.
        if (jobs.length > 1) await new Promise((resolve) => setTimeout(resolve));
      } else if (results.has(given)) {
        yield results.get(given)!;
        arenas.get(given)?.reset();
        results.delete(given++);
      } else await (changed = Promise.withResolvers()).promise;
    }
  } finally {
    for (const { worker } of threads) worker.terminate();
  }
}

if (self.name === NAME) {
  const port = self as unknown as MessagePort;
  const arenas = new Map<number, KernelArena>();
  // Answers must keep the order of the jobs.
  let last = Promise.resolve();
  port.onmessage = ({ data: { job, index, given } }: MessageEvent<Request>) => {
    last = last.then(async () => {
      for (const [earlier, arena] of arenas) if (earlier < given && arenas.delete(earlier)) arena.reset();
      arenas.set(index, new KernelArena());
      port.postMessage(await encodeGroup(job, arenas.get(index)!));
    });
  };
}
