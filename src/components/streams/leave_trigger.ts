import { repeat } from "../../util/clock.ts";
import { fromBytes, toBytes } from "../../data/codec.ts";
import { messageOf } from "../../util/errors.ts";
import { pagesOf } from "../../contracts/store.ts";
import { defineTrigger, Refusal, type TriggerContext } from "../../contracts/trigger.ts";
import type { StreamWorker } from "./worker.ts";
import { describeFilter, FILTER_OPTIONS, WORKER_TYPE } from "./options.ts";
import { onPeer, type Peer, peerSchema, submissionOf } from "./peers.ts";

// A server that is killed can't report the clients that it loses. So each peer has an entry, under the id of its
// worker, until its leaving is stored. Any server fires for the entries of a worker that is gone.

const SWEEP_INTERVAL = 5000;

export default defineTrigger({
  type: "stream:leave",
  worker: WORKER_TYPE,
  summary: "Fires when a client of a stream is gone.",
  details: "For the clients of a server that stops or dies, it fires at the next start, or on another node.",
  example: "{ type: 'stream:leave', stream: orders }",
  options: FILTER_OPTIONS,
  payload: peerSchema("leave"),
  async bind(filter, context) {
    const { worker, store, submit, log } = context;
    const keyOf = ({ record }: Peer) => [...context.key, worker.id, record.peer];
    await worker.holdLease();
    onPeer("join", filter, context, (peer) => {
      return store.commit({ writes: [{ key: keyOf(peer), value: toBytes(peer) }] });
    });
    onPeer("leave", filter, context, (peer) => {
      return submit({ ...submissionOf("leave", peer), writes: [{ key: keyOf(peer), value: null }] }).catch((error) => {
        if (!(error instanceof Refusal && error.reason === "stopping")) throw error;
      });
    });
    const sweeping = repeat(context, SWEEP_INTERVAL, () => sweep(context), (error) => log("debug", messageOf(error)));
    return { describe: () => describeFilter(filter), unbind: () => sweeping };
  },
});

async function sweep({ worker, store, key: own, submit }: TriggerContext<StreamWorker>): Promise<void> {
  for await (const page of pagesOf(store, own)) {
    // Asked after the page was read, so that a worker which has just started is among them.
    const alive = await worker.liveWorkers();
    const left = page.filter(({ key }) => !alive.has(key.at(-2) as string));
    await Promise.all(left.map(({ key, value, version }) => {
      const peer = fromBytes<Peer>(value);
      return submit({ ...submissionOf("leave", peer), checks: [{ key, version }], writes: [{ key, value: null }] });
    }));
  }
}
