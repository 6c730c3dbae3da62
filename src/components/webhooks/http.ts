import { defineTrigger, type WorkerType } from "../../contracts/trigger.ts";
import { fieldUseOf } from "../../expr/field_use.ts";
import type { Listeners } from "../../http/listeners.ts";
import { bindAddressOf, shadows, shapeOf } from "../../http/routes.ts";
import { SoharaError } from "../../util/errors.ts";
import { RequestHandler } from "./handler.ts";
import { checkPath, OPTIONS } from "./options.ts";

const worker: WorkerType<Listeners> = {
  name: "http",
  summary: "Listens for HTTP requests.",
  start: async (context) => new (await import("../../http/listeners.ts")).Listeners(context),
  stop: (listeners) => listeners.close(),
};

export default defineTrigger({
  type: "http",
  main: "path",
  worker,
  summary: "Fires on an HTTP request, and answers 202 once that is on disk.",
  details: "`meta()` reads the request's `method`, `path`, `params`, `query` and `headers`, without credentials. " +
    "If the trigger leads to a `respond` sink, the caller waits for that, for the trigger's `timeout` (30s, or less for a `scheme` whose sender waits less).",
  example: "{ id: orders, type: http, method: POST, path: /shops/:shop/orders }",
  options: OPTIONS,
  check({ body, order_by }, { vars }) {
    if (body === "auto" || !order_by) return;
    const fields = body === "text" ? ["text"] : ["type", "size", "base64"];
    const read = fieldUseOf({ vars }, [order_by])?.reads.find((names) => !names.some((name) => fields.includes(name)));
    if (!read) return;
    throw new SoharaError(
      `with "body: ${body}" a record is {${fields.join(", ")}}, so "order_by" can't read "${read[0]}". ` +
        "Take the key from the request, as in meta('params.id'), or leave \"body\" out",
    );
  },
  payload: {
    description: "The body: a JSON value, the fields of a form, each row of NDJSON or CSV, or its text or bytes.",
  },
  reply: {
    description: "Unless a `respond` sink answers.",
    type: "object",
    properties: { id: { type: "string", description: "The event's id." } },
    required: ["id"],
  },
  spreads: true,
  admits: ({ order_by }) => ({ orderBy: order_by }),
  claims(checked, { step, listen }) {
    const path = checked.path ?? `/${step.id}`, { address } = bindAddressOf(checked, listen);
    return new Map(
      checked.method.map((method) => [`${method} ${shapeOf(path)} ${address}`, `${method} ${path} on ${address}`]),
    );
  },
  shadows(claim, other) {
    const [[method, shape, address], others] = [claim, other].map((each) => each.split(" "));
    return method === others[0] && address === others[2] && shadows(shape, others[1]);
  },
  bind(checked, context) {
    const { flow, step, worker, signal } = context, { method: methods, path = checkPath(`/${step.id}`) } = checked;
    const { handle, bodies } = new RequestHandler(checked, context);
    const url = worker.add({ methods, path, owner: `${flow}/${step.id}`, handle }, checked, signal);
    return { describe: () => `${methods.join(", ")} ${url}`, unbind: () => bodies.close() };
  },
});
