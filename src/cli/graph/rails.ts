import { formatTable } from "../table.ts";
import type { Diagram, Link, Node } from "./diagram.ts";

// One step to a line, beside rails like those of `git log --graph`. A link holds a rail from the step that it leaves
// down to the step that it enters, so the drawing grows in length and hardly in width. Links that lead back, and
// those for failures, which most steps of a flow may have, are notes instead.

const SYMBOLS = { source: "○", transform: "●", control: "◆", sink: "■" };

type Rails = (Link | undefined)[];

export function drawRails({ nodes, links }: Diagram): string {
  const forward = links.filter(({ role }) => role !== "back" && role !== "error");
  const ordered = drawingOrder(nodes, forward);
  const rank = (link: Link) => ordered.findIndex((node) => node.id === link.to);
  const rails: Rails = [];
  const rows: string[][] = [];

  for (const node of ordered) {
    const arriving = [...rails.keys()].filter((index) => rails[index]?.to === node.id);
    const notes = notesOf(node, links);
    const column = arriving[0] ?? freeRail(rails, 0);
    if (arriving.length > 1) rows.push([junction(rails, arriving, "├┴╯"), "", "", ""]);
    for (const index of arriving) rails[index] = undefined;

    const cells = drawCells(rails);
    cells[column] = SYMBOLS[node.kind];
    rows.push([cells.join(" "), node.id, node.type, [node.caption, notes].filter(Boolean).join("  ")]);

    // The link that goes farthest stays on the left, so that the shorter ones need not cross it.
    const leaving = forward.filter((link) => link.from === node.id).sort((a, b) => rank(b) - rank(a));
    const taken = leaving.map((link) => {
      const index = freeRail(rails, column);
      rails[index] = link;
      return index;
    });
    rows.push([taken.length > 1 ? junction(rails, taken, "├┬╮") : drawCells(rails).join(" "), "", "", ""]);
  }
  return formatTable(rows).join("\n").trimEnd();
}

function notesOf({ id }: Node, links: Link[]): string {
  const arriving = links.filter(({ to, role }) => to === id && (role === "main" || role === "routed"));
  const leaving = links.filter(({ from, role }) => from === id && (role === "back" || role === "error"));
  return [
    ...arriving.filter(({ label }) => label).map(({ from, label }) =>
      `← ${arriving.length > 1 ? `${from}: ` : ""}${label}`
    ),
    ...leaving.map(({ to, label }) => `(${label} → ${to})`),
  ].join("  ");
}

function freeRail(rails: Rails, from: number): number {
  let index = from;
  while (rails[index]) index++;
  return index;
}

function drawCells(rails: Rails): string[] {
  return Array.from(rails, (link) => link ? "│" : " ");
}

/** A horizontal line that ties rails together and passes behind any others. */
function junction(rails: Rails, tied: number[], [left, middle, right]: string): string {
  const first = tied[0], last = tied.at(-1)!;
  return drawCells(rails).map((rail, index) => {
    if (index < first || index > last) return `${rail} `;
    if (index === last) return `${right} `;
    return `${index === first ? left : tied.includes(index) ? middle : rail === " " ? "─" : rail}─`;
  }).join("").trimEnd();
}

/** Depth first with short branches before long ones, and a second source just above the step that needs it. */
function drawingOrder(nodes: Node[], links: Link[]): Node[] {
  const before = (id: string) => links.filter((link) => link.to === id).map((link) => link.from);
  const after = (id: string) => links.filter((link) => link.from === id).map((link) => link.to);
  const depth = new Map<string, number>();
  for (const { id } of nodes.toReversed()) depth.set(id, 1 + Math.max(0, ...after(id).map((to) => depth.get(to)!)));

  const placed = new Set<string>();
  const visit = (id: string) => {
    const waitingFor = before(id).filter((from) => !placed.has(from));
    if (placed.has(id) || waitingFor.some((from) => before(from).length > 0)) return;
    for (const each of [...waitingFor, id]) placed.add(each);
    after(id).sort((a, b) => depth.get(a)! - depth.get(b)!).forEach(visit);
  };
  const isSideInput = (id: string) => links.some((link) => link.from === id && link.role === "side");
  for (const { id } of nodes) if (!isSideInput(id)) visit(id);
  for (const { id } of nodes) visit(id);
  return [...placed].map((id) => nodes.find((node) => node.id === id)!);
}
