import type { BrokerContext } from "../../contracts/broker.ts";
import { sleep } from "../../util/clock.ts";
import type { Cluster, Topic } from "./cluster.ts";
import { isMissingTopic, KafkaError } from "./errors.ts";
import { topicProblem } from "./options.ts";
import { backoff } from "./retries.ts";

/** A producer finds new partitions after this long. */
const FRESH_FOR = 10_000;
/** A cluster that creates topics on demand calls one unknown until it is made. These tries take some two seconds. */
const TRIES_FOR_NEW_TOPIC = 9;

/** What a producer knows of the topics that it writes to. */
export class Routes {
  readonly #found = new Map<string, { topic: Topic; until: number }>();
  /** Topics that did not appear by waiting, so they are not waited for again. */
  readonly #missing = new Set<string>();

  /** Gives the error where the topic itself is at fault, and rejects where the cluster is. */
  async find(name: string, cluster: Cluster, context: Pick<BrokerContext, "clock" | "signal">) {
    const { clock, signal } = context, found = this.#found.get(name), problem = topicProblem(name);
    if (problem) return new KafkaError(problem, false, "INVALID_TOPIC_EXCEPTION");
    if (found && found.until > clock.now()) return found.topic;
    for (let tries = 1;; tries++) {
      try {
        const topic = await cluster.topic(name, true);
        this.#found.set(name, { topic, until: clock.now() + FRESH_FOR });
        this.#missing.delete(name);
        return topic;
      } catch (error) {
        if (error instanceof KafkaError && error.code && !error.isTransient) return error;
        if (!isMissingTopic(error)) throw error;
        if (tries === TRIES_FOR_NEW_TOPIC) this.#missing.add(name);
        if (this.#missing.has(name)) return error;
      }
      await sleep(clock, backoff(tries - 1), signal);
    }
  }

  /** After a failure, leaders may have changed. */
  forget(): void {
    this.#found.clear();
  }
}
