import { builtInRegistry } from "../../runtime/registry.ts";
import type { Input } from "../command.ts";
import type { GRAPH } from "../declarations.ts";
import { stdout } from "../terminal.ts";
import { loadWithoutEnv } from "../unset_env.ts";
import { diagramOf } from "./diagram.ts";
import { drawDot, drawMermaid } from "./languages.ts";
import { drawRails } from "./rails.ts";

const DRAW = { text: drawRails, mermaid: drawMermaid, dot: drawDot };

export default async function graph(input: Input<typeof GRAPH>): Promise<void> {
  const registry = builtInRegistry();
  const { plan } = await loadWithoutEnv(input.flow, { registry, vars: input.var });
  stdout.print(DRAW[input.format ?? "text"](await diagramOf(plan, registry)));
}
