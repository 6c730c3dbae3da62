// Puts message brokers into a scenario, and disturbs them.
import type { Random } from "../../bench/data.ts";
import { BROKER_TYPES } from "./parts/brokers.ts";
import { PARTS } from "./parts/mod.ts";
import type { Scenario } from "./scenario.ts";

/** The topic of the part that leads through a broker. The messages of other topics are calls to a destination. */
export const RELAY = "relay";

export type BrokerTrouble = typeof TROUBLES[number] | typeof GROUP_TROUBLES[number];
const TROUBLES = ["down", "down", "up", "up", "lost acknowledgements"] as const;
const GROUP_TROUBLES = ["rebalance", "rebalance", "expiry", "expiry", "new partition"] as const;

/**
 * Some `http` sinks become those of a broker. And all records may pass through a broker first, so that the flow's other
 * parts are behind its trigger. There each record is an event of its own, whose sender gets no reply.
 */
export function withBrokers(scenario: Scenario, allParts: Scenario["flow"]["parts"], random: Random): Scenario {
  const { flow, schedule } = scenario, pick = <T>(choices: readonly T[]) => choices[random(choices.length)];
  for (const part of allParts.filter(({ type }) => type === "http sink" && random(5) === 0)) {
    part.type = `${pick(BROKER_TYPES)} sink`;
    delete part.options?.concurrency;
  }
  const needsEvents = allParts.some(({ type }) => PARTS[type].needsEvent || type === "respond" || type === "sync");
  const entersLater = schedule.some((action) => action.do === "add trigger" && action.to);
  if (flow.command === "run" || needsEvents || entersLater || random(6) > 0) return scenario;

  const type = pick(["kafka", "kafka", ...BROKER_TYPES]), disturbed = [...schedule];
  const troubles = type === "kafka" ? [...TROUBLES, ...GROUP_TROUBLES] : TROUBLES;
  for (let count = random(5); count > 0; count--) {
    const action = { do: "trouble broker", how: pick(troubles), after: pick([0, 2, 30, 400, 1200]) } as const;
    disturbed.splice(random(disturbed.length + 1), 0, action);
  }
  if (random(2) === 0) disturbed.splice(random(2), 0, { do: "add node", after: 0 });
  const relay = { type: `${type} ${pick(["trigger", "trigger", "source"])}`, id: RELAY };
  return { ...scenario, flow: { ...flow, parts: [relay, ...flow.parts] }, schedule: disturbed };
}
