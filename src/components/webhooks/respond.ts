import { RecordError } from "../../util/errors.ts";
import { show, toJson, toText } from "../../data/json_write.ts";
import { isText } from "../../data/notation.ts";
import type { Provenance } from "../../data/lineage.ts";
import type { Scope } from "../../contracts/context.ts";
import { type Checked, opt } from "../../contracts/options.ts";
import type { Operator } from "../../contracts/step.ts";
import { defineStep } from "../../contracts/step_type.ts";
import type { Value } from "../../data/value.ts";
import { compile } from "../../expr/compile.ts";
import { needInteger } from "../../expr/convert.ts";
import { visitRows } from "../../expr/rows.ts";
import { compileTemplate } from "../../expr/template.ts";
import type { Reply } from "./replies.ts";

const BODILESS = [204, 205, 304];
const FRAMING = ["connection", "content-length", "transfer-encoding", "upgrade"];

/** Whatever a record puts in a reply, a browser neither takes it for another type nor runs scripts in it. */
const SECURITY_HEADERS = [["x-content-type-options", "nosniff"], [
  "content-security-policy",
  "script-src 'none'",
]] as const;

const OPTIONS = {
  status_code: opt.expression("From 200 to 599.").default(200),
  headers: opt.either(
    [opt.mapping(opt.template()), opt.expression()],
    "A template for each header, or one expression that gives them all. An empty value leaves its header out.",
  ).optional(),
  body: opt.expression("Text is sent as it is, and any other value as JSON. `$` is the whole record.").default("{}"),
};

export default defineStep({
  kind: "sink",
  type: "respond",
  summary: "Answers the HTTP request that the record came from.",
  details: "The caller gets the reply once all that its request caused is on disk. Of several records from one " +
    "request the first answers, so put an `aggregate` in front to answer for all. Under `run`, replies go to the log.",
  example: `{ type: respond, status_code: 201, headers: { location: "/orders/\${id}" }, body: { id: id, ok: true } }`,
  options: OPTIONS,
  check({ headers }) {
    if (headers instanceof Map) headers.keys().forEach(headerName);
  },
  isStateless: true,
  create: (options, { scope, log }) =>
    responder(options, scope, (_, { status, body }) => log("info", `${status} ${body ?? ""}`)),
  createStreaming: (options, { scope, host }) =>
    responder(options, scope, (origin, reply) => host.reply(origin, reply)),
});

function responder(
  { status_code, headers = new Map(), body }: Checked<typeof OPTIONS>,
  scope: Scope,
  send: (origin: Provenance, reply: Reply) => void,
): Operator {
  const status = compile(status_code, scope), content = compile(body, scope);
  const allHeaders = headers instanceof Map ? undefined : compile(headers, scope);
  const templates = headers instanceof Map
    ? Array.from(headers, ([name, template]) => ({ name, template: compileTemplate(template, scope) }))
    : [];
  return {
    process(batch, out) {
      const statusOf = status.bind(batch, out), bodyOf = content.bind(batch, out);
      const named = templates.map(({ name, template }) => ({ name, textOf: template.bind(batch, out) }));
      const headersOf = allHeaders?.bind(batch, out) ??
        ((row: number) => new Map(named.map(({ name, textOf }) => [name, textOf(row)])));
      visitRows(batch, out, (row) => {
        send(batch.lineage(row), replyOf(needInteger(statusOf(row)), headersOf(row), bodyOf(row)));
      });
    },
  };
}

function replyOf(status: number, given: Value, body: Value): Reply {
  if (status < 200 || status > 599) throw new RecordError(`status_code is ${status}, but must be from 200 to 599`);
  if (!(given instanceof Map)) throw new RecordError(`headers is ${show(given)}, but must be an object`);
  const isBodiless = BODILESS.includes(status);
  const headers = new Map<string, string>(SECURITY_HEADERS);
  if (!isBodiless) headers.set("content-type", isText(body) ? "text/plain; charset=utf-8" : "application/json");
  for (const [name, value] of given) headers.set(headerName(name), headerValue(value));
  return {
    status,
    headers: [...headers].filter(([, value]) => value !== ""),
    body: isBodiless ? null : isText(body) ? String(body) : toJson(body),
  };
}

function headerName(written: string): string {
  const name = written.toLowerCase();
  if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name)) throw new RecordError(`${show(written)} can't be the name of a header`);
  if (FRAMING.includes(name)) throw new RecordError(`the server sets the header ${name} itself; leave it out`);
  return name;
}

/** What a header can't carry, such as a line end, is percent-encoded. */
function headerValue(value: Value): string {
  return toText(value).toWellFormed().replace(/[^ -~]+/g, encodeURIComponent);
}
