import type { VNode } from "preact";
import { messageOf } from "../../../util/errors.ts";
import { parseJson } from "../../../data/json_read.ts";
import { type Fields, fromPlain, type Value } from "../../../data/value.ts";
import { Field, textIn } from "./dialog.tsx";

/** The part of JSON Schema in which trigger types describe their options. */
export interface Schema {
  type?: string | string[];
  description?: string;
  default?: unknown;
  format?: string;
  enum?: unknown[];
  anyOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
}

const EXAMPLES: Record<string, string> = { duration: "such as 30s", size: "such as 1MiB", expression: "an expression" };

/** A control for each property. What is left empty is left out, and so keeps its default. */
export function SchemaFields({ schema, path = "" }: { schema: Schema; path?: string }): VNode {
  return (
    <div class="fields">
      {propertiesOf(schema).map(([name, property]) =>
        property.properties
          ? (
            <details key={name}>
              <summary>{name}</summary>
              <SchemaFields schema={property} path={`${path}${name}.`} />
            </details>
          )
          : (
            <Field key={name} label={name} hint={property.description}>
              <Control name={path + name} schema={property} isRequired={!path && !!schema.required?.includes(name)} />
            </Field>
          )
      )}
    </div>
  );
}

function Control({ name, schema, isRequired }: { name: string; schema: Schema; isRequired: boolean }): VNode {
  const fallback = schema.default === undefined ? undefined : String(schema.default);
  const choices = schema.type === "boolean" ? [true, false] : schema.enum;
  if (choices) {
    return (
      <select name={name} required={isRequired}>
        <option value="">{fallback ? `${fallback} (default)` : ""}</option>
        {choices.map(String).map((choice) => <option key={choice}>{choice}</option>)}
      </select>
    );
  }
  const example = schema.type === "array" ? "a, b" : schema.type === "object" ? "JSON" : EXAMPLES[schema.format ?? ""];
  return (
    <input
      name={name}
      required={isRequired}
      placeholder={fallback ?? example}
      inputMode={schema.type === "integer" ? "numeric" : undefined}
      autocomplete="off"
      spellcheck={false}
    />
  );
}

/** What was entered in the `SchemaFields` of a form. The server validates it. */
export function readFields(schema: Schema, form: FormData, path = ""): Fields {
  const fields: Fields = new Map();
  for (const [name, property] of propertiesOf(schema)) {
    const text = textIn(form, path + name), inner = readFields(property, form, `${path}${name}.`);
    if (inner.size > 0) fields.set(name, inner);
    else if (text) fields.set(name, valueOf(name, text, property));
  }
  return fields;
}

export function jsonIn(name: string, text: string): Value {
  try {
    return parseJson(text);
  } catch (cause) {
    throw new Error(`${name} is not valid JSON: ${messageOf(cause)}`, { cause });
  }
}

function valueOf(name: string, text: string, schema: Schema): Value {
  if (schema.type === "array") return text.split(",").map((item) => valueOf(name, item.trim(), schema.items ?? {}));
  if (schema.type === "object") return jsonIn(name, text);
  if (schema.type === "boolean") return text === "true";
  const choice = schema.enum?.find((each) => String(each) === text);
  if (choice !== undefined) return fromPlain(choice);
  // A number that a double would round stays text, which the server reads exactly.
  const isNumber = (schema.type === "integer" || schema.type === "number") && String(Number(text)) === text;
  return isNumber ? Number(text) : text;
}

/** Of alternatives the first is offered, or the properties of all those that are objects. */
function propertiesOf({ properties = {} }: Schema): [string, Schema][] {
  return Object.entries(properties).map(([name, { anyOf = [], ...own }]) => {
    const objects = anyOf.flatMap((each) => each.properties ?? []);
    return [name, { ...objects.length > 0 ? { properties: Object.assign({}, ...objects) } : anyOf[0], ...own }];
  });
}
