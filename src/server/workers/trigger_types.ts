import type { PlanStep } from "../../contracts/plan.ts";
import { outsideTrigger, type Registry } from "../../contracts/registry.ts";
import type { TriggerType } from "../../contracts/trigger.ts";
import { UsageError } from "../../util/errors.ts";
import { Mutex } from "../../util/mutex.ts";
import type { MessageHandler, WorkerConnection } from "./connection.ts";
import type { ReceivedMessage } from "./message.ts";
import { OutsideBinding } from "./outside_binding.ts";
import { TypeOffer } from "./type_offer.ts";
import { TypeOffers } from "./type_offers.ts";

/** The trigger types of a server: the built-in ones, and those that workers offer or may come to offer. */
export class TriggerTypes {
  readonly offers: TypeOffers = new TypeOffers();
  /** Of two offers of one type by a connection, the later must count. */
  readonly #registering = new Mutex();

  constructor(readonly builtIn: readonly TriggerType[], readonly registry: Registry) {}

  /** A worker's type can be bound whether or not one offers it, since its binding waits for that. */
  get(name: string): TriggerType | undefined {
    if (!this.registry.isOutsideTrigger(name)) return this.builtIn.find(({ type }) => type === name);
    return {
      ...outsideTrigger(name),
      keepsEntries: true,
      bind: (_, context) => new OutsideBinding(context, this.offers),
    };
  }

  /** Throws if workers offer the trigger's type, and none takes its options. */
  refuseOptions(step: PlanStep): void {
    this.offers.choose(step);
  }

  handlers(): Record<string, MessageHandler> {
    return {
      register_trigger_type: (message, connection) =>
        this.#registering.run(async () =>
          this.offers.add(await TypeOffer.read(this.#nameIn(message), message, connection))
        ),
      submit: (message, connection) => this.#sessionOf(message, connection).submit(message),
      fail_binding: (message, connection) => this.#sessionOf(message, connection).fail(message.text("message")),
    };
  }

  #nameIn(message: ReceivedMessage): string {
    const name = message.name("name");
    if (this.registry.isOutsideTrigger(name)) return name;
    throw new UsageError(
      this.registry.triggerNames().includes(name.replaceAll(".", ":")) || this.registry.triggerNames().includes(name)
        ? `the trigger type "${name}" is the server's own; choose another name, such as "acme.ticks"`
        : `the name of a worker's trigger type is words with dots between them, such as "acme.ticks", not "${name}"`,
    );
  }

  #sessionOf(message: ReceivedMessage, connection: WorkerConnection) {
    return this.offers.session(message.text("binding"), connection);
  }
}
