import type { Value } from "../data/value.ts";

// A step declares its options once, as plain data. The checker, the option types, `sohara steps`, the reference and
// the JSON Schema are all derived from that. Checked options are plain data too, so they can be sent to a thread.

/** An expression that has passed the checker. */
export interface Expression {
  source: string;
}

/** Text with `${…}` in it. Vars and the environment are already filled in; what is left reads the record. */
export interface Template {
  parts: (string | Expression)[];
}

export type OptionType =
  | { is: "text"; isCode?: boolean }
  | { is: "flag" | "value" | "duration" | "size" | "template" }
  | { is: "expression"; ownFunctions?: readonly string[] }
  | { is: "target" | "input" | "flow" }
  | { is: "path"; isTemplate: boolean; isInStorage?: boolean }
  | { is: "number"; isWhole: boolean; min?: number; max?: number }
  | { is: "choice"; choices: readonly string[] }
  | { is: "list" | "mapping"; of: Option }
  | { is: "object"; fields: OptionFields }
  | { is: "either"; of: readonly Option[] };

/** One option, whose checked value is a `T`. */
export class Option<T = unknown> {
  declare readonly checked: T;

  constructor(
    readonly type: OptionType,
    readonly description: string,
    readonly isRequired: boolean = true,
    /** As a flow would spell it, such as `"30s"`. */
    readonly fallback?: unknown,
    /** Applied in order to the checked value. Each may convert it, or throw a `SoharaError` that names the fix. */
    readonly refinements: readonly ((value: never) => unknown)[] = [],
  ) {}

  optional(): Option<T | undefined> {
    return new Option(this.type, this.description, false, undefined, this.refinements);
  }

  required(): Option<NonNullable<T>> {
    return new Option(this.type, this.description, true, undefined, this.refinements);
  }

  default(spelling: unknown): Option<T> {
    return new Option(this.type, this.description, false, spelling, this.refinements);
  }

  refine<U>(refinement: (value: NonNullable<T>) => U): Option<U | Extract<T, undefined>> {
    return new Option(this.type, this.description, this.isRequired, this.fallback, [...this.refinements, refinement]);
  }
}

export type OptionFields = Record<string, Option>;
export type Checked<F extends OptionFields> = { [K in keyof F]: F[K]["checked"] };

interface Bounds {
  min?: number;
  max?: number;
}

/** The kinds of option. */
export const opt = {
  text: (description = ""): Option<string> => new Option({ is: "text" }, description),
  /** Text in another language, whose `${…}` is its own. */
  code: (description = ""): Option<string> => new Option({ is: "text", isCode: true }, description),
  flag: (description = ""): Option<boolean> => new Option({ is: "flag" }, description),
  number: (description = "", bounds: Bounds = {}): Option<number> =>
    new Option({ is: "number", isWhole: false, ...bounds }, description),
  integer: (description = "", bounds: Bounds = {}): Option<number> =>
    new Option({ is: "number", isWhole: true, ...bounds }, description),
  choice: <const C extends string>(choices: readonly C[], description = ""): Option<C> =>
    new Option({ is: "choice", choices }, description),
  /** Any JSON value. */
  value: (description = ""): Option<Value> => new Option({ is: "value" }, description),
  /** `1h30m`, as milliseconds. */
  duration: (description = ""): Option<number> => new Option({ is: "duration" }, description),
  /** `10MiB`, as bytes. */
  size: (description = ""): Option<number> => new Option({ is: "size" }, description),
  /** The step itself checks and evaluates the calls of `ownFunctions`. */
  expression: (description = "", ownFunctions?: readonly string[]): Option<Expression> =>
    new Option({ is: "expression", ownFunctions }, description),
  template: (description = ""): Option<Template> => new Option({ is: "template" }, description),
  /** Made absolute from the flow's folder. `-` stays as it is. */
  path: (description = ""): Option<string> => new Option({ is: "path", isTemplate: false }, description),
  /** A `path`, or the URL of a file in one of the storages. */
  storagePath: (description = ""): Option<string> =>
    new Option({ is: "path", isTemplate: false, isInStorage: true }, description),
  /** A `storagePath` that is a template. Its first part is always text. */
  pathTemplate: (description = ""): Option<Template> =>
    new Option({ is: "path", isTemplate: true, isInStorage: true }, description),
  /** The id of a step that this one sends chosen records to. Naming it makes a routed edge. */
  target: (description = ""): Option<string> => new Option({ is: "target" }, description),
  /**
   * The id of a step that this one reads as a second input. Naming it makes a side edge. A flow may give a path or the
   * options of a `file` source instead; the loader then adds that source, and this is its id.
   */
  input: (description = ""): Option<string> => new Option({ is: "input" }, description),
  /** A flow file or a list of steps, which the loader puts behind this step with the step's `vars`. Then, its name. */
  flow: (description = ""): Option<string> => new Option({ is: "flow" }, description),
  /** One item may stand without the brackets. */
  list: <T>(of: Option<T>, description = ""): Option<T[]> => new Option({ is: "list", of }, description),
  /** Names chosen by the user, in the order written. */
  mapping: <T>(of: Option<T>, description = ""): Option<Map<string, T>> =>
    new Option({ is: "mapping", of }, description),
  object: <F extends OptionFields>(fields: F, description = ""): Option<Checked<F>> =>
    new Option({ is: "object", fields }, description),
  /** The first of these that accepts the value. */
  either: <const O extends readonly Option[]>(of: O, description = ""): Option<O[number]["checked"]> =>
    new Option({ is: "either", of }, description),
};
