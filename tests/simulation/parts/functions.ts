// Parts that call a function: one of the workers', or the web service as `sohara.yaml` declares it.
import { existsSync } from "node:fs";
import { add, adding, joined, type PartType, tidy, transform } from "./part.ts";

const call = (id: string) => transform(id, "call", { function: id, as: "reply" });
const steps = (id: string) => [call(id), add(`${id}-sum`, "reply.more"), tidy(id)];

export const FUNCTIONS: Record<string, PartType> = {
  "worker's function": { weight: 8, steps, apply: adding(() => 100), calls: "worker", only: "serve" },
  "parallel function, join": {
    weight: 2,
    ...joined(call, (id) => add(id, "reply.more")),
    apply: adding(() => 103),
    calls: "worker",
    only: "serve",
  },
  "HTTP function": {
    weight: 3,
    steps,
    prepare(id, { folder, web }) {
      const path = `${folder}/sohara.yaml`, head = existsSync(path) ? "" : "functions:\n";
      Deno.writeTextFileSync(path, `${head}  ${id}: { url: "${web}/${id}/\${k}/\${n}" }\n`, { append: true });
    },
    apply: adding(() => 100),
    calls: "declared",
  },
};
