import type { Diagram, Node } from "./diagram.ts";

const MERMAID_SHAPES = { source: ["([", "])"], transform: ["[", "]"], control: ["{{", "}}"], sink: ["[(", ")]"] };
const DOT_SHAPES = { source: "oval", transform: "box", control: "hexagon", sink: "cylinder" };

function labelLines({ id, type, caption }: Node): string[] {
  return [id === type ? id : `${id} (${type})`, caption].filter(Boolean);
}

export function drawMermaid({ nodes, links }: Diagram): string {
  // Step ids could be keywords such as `end`, so nodes are numbered.
  const keys = new Map(nodes.map(({ id }, index) => [id, `s${index}`]));
  const escape = (text: string) => text.replace(/["#&<>`|$%\\]/g, (character) => `#${character.charCodeAt(0)};`);
  return [
    "flowchart TD",
    ...nodes.map((node) => {
      const [open, close] = MERMAID_SHAPES[node.kind];
      return `${keys.get(node.id)}${open}"${labelLines(node).map(escape).join("<br>")}"${close}`;
    }),
    ...links.map(({ from, to, role, label }) =>
      `${keys.get(from)} ${role === "error" ? "-.->" : "-->"}${label && `|"${escape(label)}"|`} ${keys.get(to)}`
    ),
  ].join("\n  ");
}

export function drawDot({ name, nodes, links }: Diagram): string {
  const quote = (...lines: string[]) => `"${lines.map((line) => line.replace(/["\\]/g, "\\$&")).join("\\n")}"`;
  const statements = [
    ...nodes.map((node) => `${quote(node.id)} [shape=${DOT_SHAPES[node.kind]}, label=${quote(...labelLines(node))}]`),
    ...links.map(({ from, to, role, label }) => {
      const attributes = label && ` [label=${quote(label)}${role === "error" ? ", style=dashed" : ""}]`;
      return `${quote(from)} -> ${quote(to)}${attributes}`;
    }),
  ];
  return `digraph ${quote(name)} {\n${statements.map((statement) => `  ${statement};\n`).join("")}}`;
}
