import { DEFAULT_TIMEOUT } from "../../components/web/calls.ts";
import type { Registry } from "../../contracts/registry.ts";
import { type Fields, toPlain } from "../../data/value.ts";
import { checkFlow } from "../../flow/mod.ts";
import { BOOKMARKS } from "../../messaging/shared_state.ts";
import { parseDuration } from "../../util/duration.ts";
import { UsageError } from "../../util/errors.ts";
import { refuseReadingBack } from "../admin/declarations.ts";
import type { FlowSource } from "../control/amendments.ts";
import type { Registration } from "../control/registrations.ts";
import type { ReceivedMessage } from "./message.ts";
import { refuseBookmarks, refuseHandlerTopic } from "./request_fields.ts";

/** The other built-in types read the server's files, databases, log or vars. */
const TYPES = ["http", "cron", "queue", "subscribe", "state"];
/** What a worker may give beside the options of the type. */
const COMMON_KEYS = ["id", "type", "description", "when", "retry", "timeout", "metadata", "max_backlog"];
const FLOW_KEYS = ["to", "errors_to", "inputs", "config", "condition", "use", "state", "enabled", "kind", "on_error"];
/** By type, the options that are for whoever runs the server. A group would take another flow's messages. */
const WITHHELD: Record<string, string[]> = { http: ["host", "port"], queue: ["group"] };

export function flowNameOf(functionName: string, trigger: string): string {
  return `worker.${functionName}.${trigger}`;
}

/** Reads a `register_trigger`, and refuses what would give a worker more than calls of a function. */
export async function registrationIn(message: ReceivedMessage, registry: Registry): Promise<Registration> {
  const name = message.name("function"), trigger = message.fields("trigger"), input = message.optional.text("input");
  const type = trigger.get("type"), id = trigger.get("id") ?? type;
  if (typeof type !== "string" || !(TYPES.includes(type) || registry.isOutsideTrigger(type))) {
    throw new UsageError(`the "type" of a worker's trigger is one of ${TYPES.join(", ")}, or one that a worker offers`);
  }
  if (typeof id !== "string" || !/^[\w.-]{1,128}$/.test(id)) {
    throw new UsageError('the "id" of a worker\'s trigger has up to 128 letters, digits and _.-');
  }
  const triggerType = await registry.loadTrigger(type);
  const withheld = [...FLOW_KEYS, ...WITHHELD[type] ?? []].find((key) => trigger.has(key));
  if (withheld) {
    throw new UsageError(
      `a worker's trigger can't have "${withheld}"; it takes ${COMMON_KEYS.join(", ")} and most options of its type. ` +
        "For more, write a flow with a `call` step",
    );
  }
  refuseReadingBack(trigger, triggerType);
  if (input !== undefined) refuseReadingBack(new Map([["when", input]]), undefined);
  if (type === "queue") refuseHandlerTopic(String(trigger.get("topic")));
  if (type === "state") refuseBookmarks(trigger.get("scope"));
  if (type === "http" && /^\/*streams\//.test(String(trigger.get("path")))) {
    throw new UsageError("the paths under /streams are for the clients of streams; choose another");
  }
  return { function: name, trigger: { ...toPlain(trigger) as object, id, type }, input };
}

/** The ordinary flow that leads from the trigger to the function. It has no environment, and throws a `FlowError`. */
export async function flowSourceOf(name: string, registration: Registration, registry: Registry): Promise<FlowSource> {
  const { function: functionName, trigger, input } = registration;
  const call = { id: "call", type: "call", function: functionName, input, timeout: callTimeoutOf(trigger) };
  const steps = trigger.type === "http"
    ? [{ ...call, as: "result" }, { id: "respond", type: "respond", body: "result" }]
    : [call, { id: "end", type: "noop", kind: "sink" }];
  // It is a step of its own, so that no `when` of the worker's can undo it.
  const closed = trigger.type === "state" ? [{ id: "open", type: "filter", where: `scope != '${BOOKMARKS}'` }] : [];
  const flow = {
    name,
    description: `A worker's trigger for its function ${functionName}.`,
    triggers: [trigger],
    steps: [...closed, ...steps],
  };
  const check = (addedTriggers?: ReadonlyMap<string, object>, vars?: Fields) =>
    checkFlow(flow, { registry, env: {}, addedTriggers, vars });
  return { plan: (await check()).plan, amended: check };
}

/** A worker can't set the step's `timeout`, so the call gets the trigger's if that is longer than the default. */
function callTimeoutOf({ timeout }: Registration["trigger"]): string | undefined {
  return (parseDuration(String(timeout)) ?? 0) > DEFAULT_TIMEOUT ? timeout : undefined;
}
