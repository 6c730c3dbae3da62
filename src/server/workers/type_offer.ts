import type { TriggerType } from "../../api/mod.ts";
import type { JsonSchema } from "../../contracts/trigger.ts";
import { numberFromJson } from "../../data/number.ts";
import type { Fields, Value } from "../../data/value.ts";
import { STEP_KEYS } from "../../flow/keys.ts";
import { TRIGGER_KEYS } from "../../flow/triggers.ts";
import { UsageError } from "../../util/errors.ts";
import { didYouMean } from "../../util/suggest.ts";
import type { WorkerConnection } from "./connection.ts";
import type { ReceivedMessage } from "./message.ts";
import { compileWorkerSchema, type WorkerSchema } from "./schemas.ts";

const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?$/;
/** With one of these, a schema may take options that its `properties` don't list. */
const OPEN_KEYWORDS = /^(additional|pattern|unevaluated)Properties$|^(all|any|one)Of$|^(\$ref|if|dependentSchemas)$/;

/** A trigger type as one connection offers it. */
export class TypeOffer {
  readonly withdrawn: AbortController = new AbortController();

  private constructor(
    readonly name: string,
    readonly connection: WorkerConnection,
    readonly description: string | undefined,
    /** The schema of each option, with its numbers as they were written. */
    readonly properties: Fields | undefined,
    readonly options: WorkerSchema | undefined,
    readonly payload: WorkerSchema | undefined,
  ) {}

  static async read(name: string, { optional }: ReceivedMessage, connection: WorkerConnection): Promise<TypeOffer> {
    const description = optional.text("description"),
      schemas = ["options", "payload"].map((field) => optional.schema(field));
    const [options, payload] = await Promise.all(
      schemas.map((schema, index) =>
        schema === undefined
          ? undefined
          : compileWorkerSchema(schema, `the schema of the ${index ? "payload" : "options"}`)
      ),
    );
    const properties = schemas[0] instanceof Map ? schemas[0].get("properties") as Fields | undefined : undefined;
    const taken = properties?.keys().find((key) => Object.hasOwn(STEP_KEYS, key) || Object.hasOwn(TRIGGER_KEYS, key));
    if (taken) throw new UsageError(`every trigger has the key "${taken}", so give the option another name`);
    return new TypeOffer(name, connection, description, properties, options, payload);
  }

  /** Gives a trigger's options as the worker gets them, with the schema's defaults. It throws if they don't fit. */
  checkOptions(written: Record<string, unknown>): Fields {
    const options: Fields = new Map(Object.entries(written as Record<string, Value>));
    for (const [name, schema] of this.properties ?? []) {
      if (!(schema instanceof Map)) continue;
      const value = options.has(name) ? converted(options.get(name)!, schema) : schema.get("default");
      if (value !== undefined) options.set(name, value);
    }
    const problem = this.#unknownIn(options) ?? this.options?.problemsOf([options])[0];
    if (problem === undefined) return options;
    throw new UsageError(`its options don't fit "${this.name}" of the worker ${this.connection.name}: ${problem}`);
  }

  checkRecords(records: readonly Value[]): void {
    const problems = this.payload?.problemsOf(records) ?? [], index = problems.findIndex(Boolean);
    if (index < 0) return;
    throw new UsageError(`record ${index + 1} does not fit the payload of "${this.name}": ${problems[index]}`);
  }

  describe(): TriggerType {
    const { name: type, connection, description: summary = "Fires on what its worker submits." } = this;
    const [options, payload] = [this.options, this.payload].map(objectOf);
    return { type, worker: connection.name, summary, example: `{ type: ${type} }`, options, payload };
  }

  /** A JSON Schema takes any further key unless it says otherwise, but here such a key is more likely misspelt. */
  #unknownIn(options: Fields): string | undefined {
    const { properties } = this, schema = objectOf(this.options);
    if (!properties || Object.keys(schema).some((key) => OPEN_KEYWORDS.test(key) && schema[key] !== false)) return;
    const unknown = options.keys().find((name) => !properties.has(name));
    if (unknown === undefined) return undefined;
    const names = [...properties.keys()];
    const hint = didYouMean(unknown, [...names, ...Object.keys({ ...STEP_KEYS, ...TRIGGER_KEYS })]);
    return `unknown key "${unknown}".${hint || ` Its options are: ${names.join(", ") || "none"}.`}`;
  }
}

function objectOf(schema: WorkerSchema | undefined): JsonSchema {
  return typeof schema?.source === "object" ? schema.source : {};
}

/** `${env:…}` and `--var` give text, which a built-in type's option would take as a number or a flag too. */
function converted(value: Value, schema: Fields): Value {
  const types = [schema.get("type") ?? "string"].flat();
  if (typeof value !== "string" || types.includes("string")) return value;
  if (types.includes("boolean") && /^(true|false)$/.test(value)) return value === "true";
  return (types.includes("integer") || types.includes("number")) && NUMBER.test(value) ? numberFromJson(value) : value;
}
