import type { Scope } from "../../contracts/context.ts";
import { type Provenance, recordId } from "../../data/lineage.ts";
import type { Value } from "../../data/value.ts";
import { needText } from "../convert.ts";
import { get } from "../operators.ts";
import type { Declaration } from "./built_in.ts";

function meta(provenance: Provenance, path: string): Value {
  if (path === "id") return recordId(provenance);
  if (path === "timestamp") return new Date(provenance.timestamp).toISOString();
  const key = path === "key" ? provenance.messageKey?.() : undefined;
  if (key !== undefined) return key;
  const { metadata = null } = provenance;
  const own = path === "file" || path === "line" ? provenance[path] : undefined;
  return own ?? get(metadata, path) ?? path.split(".").reduce<Value>(get, metadata);
}

export const others: Declaration[] = [
  {
    signature: "coalesce(values…)",
    summary: "The first argument that is not `null`.",
    takesNull: true,
    call: (...values: Value[]) => values.find((value) => value !== null) ?? null,
  },
  { signature: "uuid()", summary: "A new random UUID.", call: () => crypto.randomUUID() },
  {
    signature: "env(name)",
    summary: "An environment variable, or `null` if it is not set. A computed name must be listed under `env`.",
    needs: "scope",
    call: (scope: Scope, name: Value) => scope.env.get(needText(name)) ?? null,
  },
  {
    signature: "var(name)",
    summary: "A var of the flow.",
    needs: "scope",
    call: (scope: Scope, name: Value) => scope.vars.get(needText(name)) ?? null,
  },
  {
    signature: "meta(path)",
    summary: "The record's `id`, `timestamp`, `file` or `line`, or a dotted path into its metadata.",
    needs: "provenance",
    call: (provenance: Provenance, path: Value) => meta(provenance, needText(path)),
  },
];
