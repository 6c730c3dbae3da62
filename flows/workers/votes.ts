// A worker for Deno that needs no flow file: it takes votes over HTTP, and counts them in shared state. In this folder:
//
//   sohara serve .
//   deno run -A votes.ts
//   curl localhost:9527/votes --json '{"voter": "v1", "choice": "tea"}'
import { connect } from "sohara/worker";

interface Vote {
  voter: string;
  choice: string;
}

const worker = connect({ name: "poll" });

worker.function<Vote>("vote", {
  description: "Notes a voter's choice, and gives the count of each.",
  input: { type: "object", required: ["voter", "choice"], additionalProperties: { type: "string" } },
}, async ({ voter, choice }) => {
  // A record may come twice. To set the same entry again does no harm, where an increment would count it twice.
  await worker.state.set("votes", voter, choice);
  const counts = new Map<string, number>();
  for await (const { value } of worker.state.list("votes")) counts.set(value, (counts.get(value) ?? 0) + 1);
  return { counts: Object.fromEntries(counts) };
});

worker.trigger("vote", { type: "http", path: "/votes" });

for (const signal of ["SIGINT", "SIGTERM"] as const) Deno.addSignalListener(signal, () => worker.close());
