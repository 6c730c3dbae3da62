import { formatTable } from "../table.ts";
import type { Diagram, Link, Node } from "./diagram.ts";

// One step to a line, beside rails like those of `git log --graph`. A link holds a lane from the step that it leaves
// down to the step that it enters, so the drawing grows in length and hardly in width. Links that lead back, and
// those for failures, which most steps of a flow may have, are notes instead.

const MARKS = { source: "○", transform: "●", control: "◆", sink: "■" };

type Lanes = (Link | undefined)[];

export function drawRails({ nodes, links }: Diagram): string {
  const forward = links.filter(({ role }) => role !== "back" && role !== "error");
  const ordered = drawingOrder(nodes, forward);
  const rank = (link: Link) => ordered.findIndex((node) => node.id === link.to);
  const lanes: Lanes = [];
  const rows: string[][] = [];

  for (const node of ordered) {
    const arriving = [...lanes.keys()].filter((lane) => lanes[lane]?.to === node.id);
    const notes = notesOf(node, links);
    const column = arriving[0] ?? freeThread(lanes, 0);
    if (arriving.length > 1) rows.push([junction(lanes, arriving, "├┴╯"), "", "", ""]);
    for (const lane of arriving) lanes[lane] = undefined;

    const cells = rails(lanes);
    cells[column] = MARKS[node.kind];
    rows.push([cells.join(" "), node.id, node.type, [node.caption, notes].filter(Boolean).join("  ")]);

    // The link that goes farthest stays on the left, so that the shorter ones need not cross it.
    const leaving = forward.filter((link) => link.from === node.id).sort((a, b) => rank(b) - rank(a));
    const taken = leaving.map((link) => {
      const lane = freeThread(lanes, column);
      lanes[lane] = link;
      return lane;
    });
    rows.push([taken.length > 1 ? junction(lanes, taken, "├┬╮") : rails(lanes).join(" "), "", "", ""]);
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

function freeThread(lanes: Lanes, from: number): number {
  let lane = from;
  while (lanes[lane]) lane++;
  return lane;
}

function rails(lanes: Lanes): string[] {
  return Array.from(lanes, (link) => link ? "│" : " ");
}

/** A horizontal line that ties lanes together and passes behind any others. */
function junction(lanes: Lanes, tied: number[], [left, middle, right]: string): string {
  const first = tied[0], last = tied.at(-1)!;
  return rails(lanes).map((rail, lane) => {
    if (lane < first || lane > last) return `${rail} `;
    if (lane === last) return `${right} `;
    return `${lane === first ? left : tied.includes(lane) ? middle : rail === " " ? "─" : rail}─`;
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
