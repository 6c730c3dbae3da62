// What a part is, and the steps that many of them have.

/** Every part takes and gives records of this shape. */
export interface Item {
  /** Tells the record from the others. */
  k: string;
  /** The number of its event. */
  e: number;
  /** Its group, 0 or 1. */
  g: number;
  /** The value that steps work on. */
  n: number;
}

export type Step = { id: string; kind: string; type: string; [option: string]: unknown };
export type Trigger = { id: string; type: string; [option: string]: unknown };

export interface Part {
  /** A name in `PARTS`. */
  type: string;
  /** It is also the id of the part's main step. */
  id: string;
  /** Further options of the main step. */
  options?: { errors_to?: string; [option: string]: unknown };
  /** For a `branch`: the parts that get a copy of each record. */
  branch?: Part[];
}

/** Where a flow finds the world outside. */
export interface Site {
  folder: string;
  web: string;
  mail: string;
}

export interface PartType {
  /** How often it is drawn, against the others. */
  weight: number;
  /** Records enter the first and leave the last. */
  steps(id: string, site: Site): Step[];
  /** By default, each step feeds the next. */
  edges?(id: string): string[][];
  /** Steps that stand outside that line. */
  aside?(id: string, site: Site): Step[];
  /** Makes the files that it reads. */
  prepare?(id: string, site: Site): void;
  /** The others are counted as filtered. */
  keeps?(item: Item): boolean;
  /** How many times each record passes its main step and `apply`. */
  rounds?: number;
  /** Gets all the records of one event. By default they pass unchanged. */
  apply?(items: Item[]): Item[];
  /** Its main step calls a destination that can be made to fail. */
  calls?: "web" | "worker" | "declared" | "mail" | "database" | "broker";
  /** It needs all the records of an event, and gives nothing until it has them. */
  needsEvent?: true;
  /** It stores records, which under `run` go on only after the others have ended. */
  parks?: true;
  /** Which records of an event leave it together is a matter of timing. */
  scatters?: true;
  /** It makes new records of those of several events, so what follows belongs to no event. */
  gathers?: "by time" | "by count";
  /** It passes only the first record of each `k`. */
  isUnique?: true;
  /** The parts after it are a flow of their own, which begins with this trigger or source. */
  link?(id: string): { trigger?: Trigger; steps: Step[] };
  /** Where the records that reach it can be read back. */
  output?: "files" | "closed files" | "calls" | "state" | "table";
  only?: "serve";
}

export const transform = (id: string, type: string, options: object = {}): Step => ({
  id,
  kind: "transform",
  type,
  ...options,
});
export const control = (id: string, type: string, options: object = {}): Step => ({
  id,
  kind: "control",
  type,
  ...options,
});
export const add = (id: string, amount: number | string) => transform(id, "map", { expr: { n: `n + ${amount}` } });
export const tidy = (id: string) => transform(`${id}-tidy`, "map", { project: ["k", "e", "g", "n"] });
export const adding = (amount: (item: Item) => number) => (items: Item[]) =>
  items.map((item) => ({ ...item, n: item.n + amount(item) }));

export const joined = (first: (id: string, site: Site) => Step, last: (id: string) => Step) => ({
  steps: (id: string, site: Site) => [
    control(`${id}-fork`, "parallel", { branches: [id, `${id}-other`] }),
    first(id, site),
    add(`${id}-other`, 3),
    control(`${id}-join`, "join"),
    last(`${id}-sum`),
    tidy(id),
  ],
  edges: (id: string) => [[id, `${id}-join`], [`${id}-other`, `${id}-join`, `${id}-sum`, `${id}-tidy`]],
});
