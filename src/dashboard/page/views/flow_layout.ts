import dagre from "@dagrejs/dagre";
import type { FlowGraph } from "../../../api/mod.ts";

interface Point {
  x: number;
  y: number;
}

export interface Layout {
  width: number;
  height: number;
  /** The top left corner of each step, in the graph's order. */
  corners: Point[];
  edges: { path: string; label: string; labelAt: Point }[];
}

export const NODE = { width: 164, height: 84 };
const LONGEST_LABEL = 22, LETTER_WIDTH = 5.4;

export function layOut({ steps, edges }: FlowGraph, direction: "LR" | "TB"): Layout {
  const graph = new dagre.graphlib.Graph({ multigraph: true });
  graph.setGraph({ rankdir: direction, ranksep: 36, nodesep: 22, marginx: 24, marginy: 24 });
  // By position, since the library keeps nodes in plain objects, where some ids have a meaning.
  const nodeOf = (id: string) => String(steps.findIndex((step) => step.id === id));
  steps.forEach((_, i) => graph.setNode(String(i), { ...NODE }));
  const links = edges.map(({ from, to, role, label: text = "" }, i) => {
    const label = text.length > LONGEST_LABEL ? `${text.slice(0, LONGEST_LABEL - 1)}…` : text;
    const link = { v: nodeOf(from), w: nodeOf(to), name: String(i) };
    graph.setEdge(link, label ? { width: label.length * LETTER_WIDTH, height: 16, labelpos: "c" } : {});
    return { link, label, isBack: role === "back" };
  });
  dagre.layout(graph);

  const { width = 0, height = 0 } = graph.graph();
  const [dx, dy] = direction === "LR" ? [NODE.width / 2, 0] : [0, NODE.height / 2];
  return {
    width,
    height,
    corners: steps.map((_, i) => {
      const { x, y } = graph.node(String(i));
      return { x: x - NODE.width / 2, y: y - NODE.height / 2 };
    }),
    edges: links.map(({ link, label, isBack }) => {
      const { points, x = 0, y = 0 } = graph.edge(link), from = graph.node(link.v), to = graph.node(link.w);
      // Forward edges leave and arrive at the middle of a side. They need no bend unless they pass a label or a step.
      const bends = label || points.length > 3 ? points.slice(1, -1) : [];
      const way = isBack ? points : [{ x: from.x + dx, y: from.y + dy }, ...bends, { x: to.x - dx, y: to.y - dy }];
      return { path: curveThrough(way, direction), label, labelAt: { x, y } };
    }),
  };
}

function curveThrough(points: Point[], direction: "LR" | "TB"): string {
  return points.map(({ x, y }, i) => {
    if (i === 0) return `M${x} ${y}`;
    const last = points[i - 1], midX = (last.x + x) / 2, midY = (last.y + y) / 2;
    return direction === "LR"
      ? `C${midX} ${last.y} ${midX} ${y} ${x} ${y}`
      : `C${last.x} ${midY} ${x} ${midY} ${x} ${y}`;
  }).join("");
}
