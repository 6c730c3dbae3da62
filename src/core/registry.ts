import { UsageError } from "./errors.ts";
import type { StepKind } from "./plan.ts";
import type { StepType } from "./step.ts";

/** A built-in type, whose module loads only when a flow uses it. */
export type LazyStepType = readonly [kind: StepKind, type: string, load: () => Promise<{ default: StepType }>];

export interface RegistryEntry {
  kind: StepKind;
  type: string;
  /** Other threads can load it too. */
  isBuiltIn: boolean;
  load(): Promise<StepType>;
}

/** Gives the step types in one file of a flow's `plugins`. `folder` is the flow's. */
export type PluginLoader = (file: string, folder: string) => Promise<StepType[]>;

/** The step types that a flow may use, by kind and type. */
export class Registry {
  readonly #entries = new Map<string, RegistryEntry>();

  constructor(builtIns: Iterable<LazyStepType> = [], readonly loadPlugin?: PluginLoader) {
    for (const [kind, type, load] of builtIns) {
      this.#add({ kind, type, isBuiltIn: true, load: async () => (await load()).default });
    }
  }

  register(stepType: StepType): this {
    this.#add({ kind: stepType.kind, type: stepType.type, isBuiltIn: false, load: () => Promise.resolve(stepType) });
    return this;
  }

  get(kind: StepKind, type: string): RegistryEntry | undefined {
    return this.#entries.get(`${kind} ${type}`);
  }

  entries(): RegistryEntry[] {
    return [...this.#entries.values()];
  }

  #add(entry: RegistryEntry): void {
    if (this.get(entry.kind, entry.type)) {
      throw new UsageError(`there is already a ${entry.kind} of type "${entry.type}"; give this one another name`);
    }
    this.#entries.set(`${entry.kind} ${entry.type}`, entry);
  }
}
