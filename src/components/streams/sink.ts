import { SoharaError } from "../../util/errors.ts";
import { causedBy } from "../../messaging/event.ts";
import { opt } from "../../contracts/options.ts";
import type { StateWrite } from "../../messaging/shared_state.ts";
import type { Operator } from "../../contracts/step.ts";
import { defineStep } from "../../contracts/step_type.ts";
import { defineTrigger } from "../../contracts/trigger.ts";
import { compile } from "../../expr/compile.ts";
import { naming } from "../../expr/naming.ts";
import { visitRows } from "../../expr/rows.ts";
import { compileTemplate } from "../../expr/template.ts";
import { scopeOf, writeItems } from "./items.ts";
import { streamOption, WORKER_TYPE } from "./options.ts";

const ACCESS_OPTIONS = {
  stream: streamOption("The stream."),
  auth: opt.object({
    bearer: opt.list(
      opt.text(),
      "The token, sent as `Authorization: Bearer …` or `?token=`. With a list, any one will do.",
    ),
  }, "Opens the stream to clients that have a token.").optional(),
  public: opt.flag("Opens the stream to all who can reach the port, and to any web page that they visit.").default(
    false,
  ),
  host: opt.text("The address to listen on. The default is `--host`, or 127.0.0.1.").optional(),
  port: opt.integer("The default is `--port`, or 9527.", { min: 0, max: 65_535 }).optional(),
  max_clients: opt.integer("The most clients of the stream on one server.", { min: 1 }).default(1000),
};

const clients = defineTrigger({
  type: "stream:clients",
  worker: WORKER_TYPE,
  summary: "Lets clients read a stream.",
  example: "",
  options: ACCESS_OPTIONS,
  payload: {},
  bind(access, { flow, step, worker, signal }) {
    const url = worker.open(access, `${flow}/${step.id}`, signal);
    return {
      describe: () =>
        `GET ${url} (${access.auth ? "with a token" : "public"}), clients: ${worker.count(access.stream)}`,
    };
  },
});

const { stream, ...accessOptions } = ACCESS_OPTIONS;

export default defineStep({
  kind: "sink",
  type: "stream",
  main: "stream",
  summary: "Sets or deletes an item of a live collection.",
  details: "Clients of `/streams/{stream}/{group}` get the group's items and then each change, by WebSocket or " +
    "server-sent events. A stream is closed to them until a sink of a served flow gives it `auth` or `public: true`.",
  example: `{ type: stream, stream: orders, group: "\${shop}", item: "\${id}", public: true }`,
  options: {
    stream,
    group: opt.template("The group. A client reads one group.").default("default"),
    item: opt.template("The item's id within its group."),
    op: opt.choice(["set", "delete"], "What to do with the item.").default("set"),
    value: opt.expression("What to set it to. The default is the record.").optional(),
    ...accessOptions,
  },
  check({ auth, public: isPublic, op, value }) {
    if (auth && isPublic) throw new SoharaError("a stream has either `auth` or `public: true`; take one out");
    if (op === "delete" && value) throw new SoharaError("`op: delete` has no use for a `value`; take one out");
  },
  endpoint: ({ stream, auth, public: isPublic, host, port, max_clients }) =>
    auth || isPublic ? { type: clients, options: { stream, auth, host, port, max_clients } } : undefined,
  isStateless: true,
  needsOrder: () => true,
  create({ stream, group, item, op, value = { source: "$" } }, { scope, host, store }): Operator {
    const groups = compileTemplate(group, scope), items = compileTemplate(item, scope);
    const values = op === "set" ? compile(value, scope) : undefined;
    return {
      async process(batch, out) {
        const groupOf = naming(groups, "group", batch, out), itemOf = naming(items, "item", batch, out);
        const valueOf = values?.bind(batch, out), writes: StateWrite[] = [];
        visitRows(batch, out, (row) => {
          const cause = causedBy(batch.lineage(row), host);
          writes.push({ scope: scopeOf(stream, groupOf(row)), key: itemOf(row), to: valueOf?.(row), cause });
        });
        if (writes.length === 0) return;
        const opened = await store.open();
        store.withCommit({
          write: (transaction) => writeItems(transaction, opened, stream, writes, host.clock.now()),
        });
      },
    };
  },
});
