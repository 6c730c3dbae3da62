import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { toJson } from "../../../data/json_write.ts";
import type { Value } from "../../../data/value.ts";
import { wrapperToJson } from "../../../data/wrapper.ts";
import { counted } from "../format.ts";

/** More characters than this are shown on request, and without colour. */
const SHOWN = 20_000;
const TOKEN = /("(?:[^"\\]|\\.)*(?:":?|$)|-?\d[\d.eE+-]*|true|false|null)/;

export function indented(value: Value, indent = ""): string {
  const inner = `${indent}  `;
  const block = (open: string, lines: string[], close: string) =>
    lines.length === 0 ? open + close : `${open}\n${inner}${lines.join(`,\n${inner}`)}\n${indent}${close}`;
  if (Array.isArray(value)) return block("[", value.map((item) => indented(item, inner)), "]");
  if (!(value instanceof Map)) return toJson(value);
  return block("{", Array.from(value, ([name, item]) => `${toJson(name)}: ${indented(item, inner)}`), "}");
}

export function Data({ value }: { value: Value }): VNode {
  const text = useMemo(() => indented(value), [value]), [isWhole, setWhole] = useState(false);
  return (
    <pre class="data" tabIndex={0}>
      <Coloured json={text.slice(0, SHOWN)} />
      {isWhole ? text.slice(SHOWN) : text.length > SHOWN && (
        <button type="button" onClick={() => setWhole(true)}>Show {counted(text.length - SHOWN, "more character")}</button>
      )}
    </pre>
  );
}

export function DataLine({ value }: { value: Value }): VNode {
  const text = useMemo(() => wrapperToJson(value).slice(0, 240), [value]);
  return (
    <code class="clipped">
      <Coloured json={text} />
    </code>
  );
}

function Coloured({ json }: { json: string }): VNode {
  const kindOf = (token: string) => token[0] !== '"' ? "literal" : token.endsWith('":') ? "name" : "text";
  return useMemo(
    () => (
      <span>
        {json.split(TOKEN).map((part, i) => i % 2 ? <span key={i} class={`json-${kindOf(part)}`}>{part}</span> : part)}
      </span>
    ),
    [json],
  );
}
