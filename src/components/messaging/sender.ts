import type { StepContext } from "../../contracts/context.ts";
import type { Template } from "../../contracts/options.ts";
import type { StepStore } from "../../contracts/transaction.ts";
import type { Awaitable, Operator } from "../../contracts/step.ts";
import { naming } from "../../expr/naming.ts";
import { compileTemplate } from "../../expr/template.ts";
import { messagesOf } from "../../formats/json/events.ts";

/** A sink that makes a message of each record, and sends those of each topic together. */
export function sender(
  topic: Template,
  { scope, host, store }: StepContext,
  send: (store: StepStore, topic: string, messages: Uint8Array[]) => Awaitable<void>,
): Operator {
  const template = compileTemplate(topic, scope);
  return {
    async process(batch, out) {
      const messages = messagesOf(batch, naming(template, "topic", batch, out), host, out);
      for (const [name, entries] of messages) await send(store, name, entries);
    },
  };
}
