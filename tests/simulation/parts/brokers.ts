// Parts that use a message broker. `withBrokers` puts them into scenarios, and so they have no weight.
import type { PartType, Step } from "./part.ts";

/** How each type names a topic. The simulated machine has one broker behind all three, so the address is never dialled. */
const PLACES = {
  kafka: (topic: string) => ({ type: "kafka", brokers: "127.0.0.1:1", topic }),
  nats: (subject: string) => ({ type: "nats", servers: "nats://127.0.0.1:1", subject }),
  amqp: (queue: string) => ({ type: "amqp", url: "amqp://127.0.0.1:1", queue }),
};

export const BROKER_TYPES = Object.keys(PLACES);

export const BROKERS: Record<string, PartType> = Object.fromEntries(
  Object.entries(PLACES).flatMap(([type, placeOf]) => {
    const steps = (options = {}) => (id: string) => [{ id, kind: "sink", ...placeOf(id), ...options } as Step];
    const isKeyed = type === "kafka";
    const reader = (id: string) => ({ id: "from", ...placeOf(id), ...isKeyed && { key_field: "k" } });
    const link = { weight: 0, steps: steps(isKeyed ? { key: "k" } : {}), scatters: true, only: "serve" };
    return [
      [`${type} sink`, { weight: 0, steps: steps(), calls: "broker", output: "calls" }],
      [`${type} trigger`, { ...link, link: (id: string) => ({ trigger: reader(id), steps: [] }) }],
      [`${type} source`, { ...link, link: (id: string) => ({ steps: [{ kind: "source", ...reader(id) }] }) }],
    ];
  }),
);
