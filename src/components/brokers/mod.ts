import type { LazyStepType, LazyTriggerType } from "../../contracts/registry.ts";
import type { BrokerTypes } from "./definition.ts";

const DEFINITIONS: [type: string, load: () => Promise<{ default: BrokerTypes }>][] = [
  ["amqp", () => import("./amqp.ts")],
  ["nats", () => import("./nats.ts")],
  ["kafka", () => import("./kafka.ts")],
];

export const steps: LazyStepType[] = DEFINITIONS.flatMap(([type, load]) =>
  (["source", "sink"] as const).map((kind) =>
    [kind, type, async () => ({ default: (await load()).default[kind] })] as const
  )
);

export const triggers: LazyTriggerType[] = DEFINITIONS.map(([type, load]) => [
  type,
  async () => ({ default: (await load()).default.trigger }),
]);
