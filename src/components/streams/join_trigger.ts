import { defineTrigger } from "../../contracts/trigger.ts";
import { describeFilter, FILTER_OPTIONS, WORKER_TYPE } from "./options.ts";
import { onPeer, peerSchema, submissionOf } from "./peers.ts";

export default defineTrigger({
  type: "stream:join",
  worker: WORKER_TYPE,
  summary: "Fires when a client connects to a stream.",
  details: "`meta()` reads the `path`, `query` and `headers` of its request, without credentials.",
  example: "{ type: 'stream:join', stream: orders }",
  options: FILTER_OPTIONS,
  payload: peerSchema("join"),
  bind(filter, context) {
    onPeer("join", filter, context, (peer) => context.submit(submissionOf("join", peer)));
    return { describe: () => describeFilter(filter) };
  },
});
