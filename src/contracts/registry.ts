import { UsageError } from "../util/errors.ts";
import type { StepKind } from "./plan.ts";
import type { StepType } from "./step_type.ts";
import type { TriggerType } from "./trigger.ts";

/** A built-in type, whose module loads only when a flow uses it. */
export type LazyStepType = readonly [kind: StepKind, type: string, load: () => Promise<{ default: StepType }>];

/** Likewise for a trigger. A further line with another name for the same module is an alias. */
export type LazyTriggerType = readonly [type: string, load: () => Promise<{ default: TriggerType }>];

export interface RegistryEntry {
  kind: StepKind;
  type: string;
  /** Other threads can load it too. */
  isBuiltIn: boolean;
  load(): Promise<StepType>;
}

/** Gives the step types in one file of a flow's `plugins`. `folder` is the flow's. */
export type PluginLoader = (file: string, folder: string) => Promise<StepType[]>;

/** The name of a trigger type that workers outside the server offer has a dot, which tells it from a misspelt one. */
export const OUTSIDE_TYPE: RegExp = /^[A-Za-z_][\w-]*(\.[\w-]+)+$/;

/** The step types that a flow may use, by kind and type, and the trigger types. */
export class Registry {
  readonly #entries = new Map<string, RegistryEntry>();
  readonly #triggers: Map<string, LazyTriggerType[1]>;

  constructor(
    builtIns: Iterable<LazyStepType> = [],
    readonly loadPlugin?: PluginLoader,
    triggers: Iterable<LazyTriggerType> = [],
  ) {
    this.#triggers = new Map(triggers);
    for (const [kind, type, load] of builtIns) {
      let loaded: StepType | undefined;
      this.#add({ kind, type, isBuiltIn: true, load: async () => loaded ??= (await load()).default });
    }
  }

  /** It takes the place of a built-in type, so that a new one in Sohara breaks no program that has its own. */
  register(stepType: StepType): this {
    this.#add({ kind: stepType.kind, type: stepType.type, isBuiltIn: false, load: () => Promise.resolve(stepType) });
    return this;
  }

  get(kind: StepKind, type: string): RegistryEntry | undefined {
    return this.#entries.get(`${kind} ${type}`);
  }

  /** Those that a flow may name. A type in parentheses is for steps that Sohara adds by itself. */
  entries(): RegistryEntry[] {
    return [...this.#entries.values()].filter(({ type }) => !type.startsWith("("));
  }

  registerTrigger(trigger: TriggerType): this {
    if (this.#triggers.has(trigger.type)) {
      throw new UsageError(`there is already a trigger of type "${trigger.type}"; give this one another name`);
    }
    this.#triggers.set(trigger.type, () => Promise.resolve({ default: trigger }));
    return this;
  }

  /** With the aliases. */
  triggerNames(): string[] {
    return [...this.#triggers.keys()].sort();
  }

  /** `stream.join` is not such a type, but a slip for the built-in `stream:join`. */
  isOutsideTrigger(type: string): boolean {
    return OUTSIDE_TYPE.test(type) && !this.#triggers.has(type) && !this.#triggers.has(type.replaceAll(".", ":"));
  }

  async loadTrigger(type: string): Promise<TriggerType> {
    if (this.isOutsideTrigger(type)) return outsideTrigger(type);
    return (await this.#triggers.get(type)!()).default;
  }

  /** Each once, by name. */
  async loadTriggers(): Promise<TriggerType[]> {
    const types = new Set(await Promise.all(this.triggerNames().map((type) => this.loadTrigger(type))));
    return [...types].sort((a, b) => a.type < b.type ? -1 : 1);
  }

  #add(entry: RegistryEntry): void {
    const before = this.get(entry.kind, entry.type);
    if (before && before.isBuiltIn === entry.isBuiltIn) {
      throw new UsageError(`there is already a ${entry.kind} of type "${entry.type}"; give this one another name`);
    }
    this.#entries.set(`${entry.kind} ${entry.type}`, entry);
  }
}

/** All that is known of such a type without its worker. */
export function outsideTrigger(type: string): TriggerType {
  const summary = "Fires on what a worker submits.";
  return { type, summary, example: `{ type: ${type} }`, options: {}, isOutside: true, payload: {} };
}
