import type { Batch } from "../../core/batch.ts";
import type { Scope } from "../../core/context.ts";
import { RecordError, SoharaError } from "../../core/errors.ts";
import { toJson, toText } from "../../core/json_write.ts";
import { type Checked, opt, type Template } from "../../core/options.ts";
import type { Report } from "../../core/step.ts";
import type { Value } from "../../core/value.ts";
import { compile, type Compiled } from "../../expr/compile.ts";
import { type CompiledTemplate, compileTemplate } from "../../expr/template.ts";
import { checkUrl, UrlTemplate, webUrl } from "./url_template.ts";

const METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"] as const;
export type Method = typeof METHODS[number];

export const requestOptions = {
  url: opt.template("Where to call. Values are URL-encoded, except for one that opens the URL.").refine(checkUrl),
  method: opt.choice(METHODS, "POST for a sink and wherever there is a `body`, else GET.").optional(),
  headers: opt.mapping(opt.template(), "Request headers. One whose value is empty is left out.").refine(checkHeaders)
    .optional(),
  body: opt.expression("What to send: text as it is, and the rest as JSON. POST, PUT and PATCH default to the record.")
    .optional(),
  ca: opt.path("A PEM file of certificates to trust besides the usual ones.").optional(),
};

export type RequestOptions = Checked<typeof requestOptions>;

export interface Call {
  method: Method;
  url: URL;
  /** By lower-case name. Any of them may be a credential. */
  headers: Record<string, string>;
  body?: Value;
  /** The URL of the first request as the flow spells it, since only that spelling of a secret can be masked. */
  spelling: string;
  /** Counted from 1. */
  page: number;
}

export function checkRequest({ method, body }: RequestOptions): void {
  if (body && (method === "GET" || method === "HEAD")) {
    throw new SoharaError(`a ${method} request has no \`body\`; put the values in \`url\`, or use \`method: POST\``);
  }
}

/** The request that a step makes for a record. */
export class RequestTemplate {
  readonly url: UrlTemplate;
  readonly #method: Method;
  readonly #headers: [string, CompiledTemplate][];
  readonly #body?: Compiled;

  constructor({ url, method, headers, body }: RequestOptions, scope: Scope) {
    this.url = new UrlTemplate(url, scope);
    this.#method = method ?? (body ? "POST" : "GET");
    this.#headers = Array.from(headers ?? [], ([name, value]) => [name.toLowerCase(), compileTemplate(value, scope)]);
    this.#body = body && compile(body, scope);
  }

  /** The function throws a `RecordError` for a row that fails. */
  bind(batch: Batch, report: Report): (row: number) => Call {
    const method = this.#method, urlOf = this.url.bind(batch, report);
    const headersOf = this.#headers.map(([name, template]) => [name, template.bind(batch, report)] as const);
    const sendsRecord = !this.#body && ["POST", "PUT", "PATCH"].includes(method);
    const bodyOf = sendsRecord ? (row: number) => batch.record(row) : this.#body?.bind(batch, report);
    return (row) => {
      const spelling = urlOf(row), url = webUrl(spelling), headers: Call["headers"] = {};
      if (!url) throw new RecordError(`\`url\` gives "${spelling}", which is not an http or https URL`);
      for (const [name, render] of headersOf) {
        const value = headerValue(name, render(row));
        if (value) headers[name] = value;
      }
      if (url.username || url.password) {
        // A header goes along to the next page and through a redirect, and the user in a URL does not.
        headers.authorization ??= `Basic ${btoa(unescape(`${url.username}:${url.password}`))}`;
        url.username = url.password = "";
      }
      const body = bodyOf?.(row) ?? undefined;
      return { method, url, headers, body, spelling, page: 1 };
    };
  }
}

/** Any header may be a credential, so another origin gets only the one that says what the body is. */
export function addressedTo(call: Call, url: URL): Call {
  if (url.origin === call.url.origin) return { ...call, url };
  const type = call.headers["content-type"];
  return { ...call, url, headers: type ? { "content-type": type } : {} };
}

/** The body's text, in the form that a `Content-Type` among the headers asks for. */
export function encodeBody({ body, headers }: Call): { text: string; type: string } | undefined {
  if (body === undefined) return undefined;
  const type = headers["content-type"] ?? (typeof body === "string" ? "text/plain; charset=utf-8" : "application/json");
  if (body instanceof Map && /x-www-form-urlencoded/i.test(type)) {
    const pairs = [...body].flatMap(([name, value]) => [value].flat().map((item) => [name, toText(item)]));
    return { text: String(new URLSearchParams(pairs)), type };
  }
  const isLines = Array.isArray(body) && /ndjson|jsonl/i.test(type);
  return { text: isLines ? body.map((item) => `${toJson(item)}\n`).join("") : toText(body), type };
}

function checkHeaders(headers: Map<string, Template>): Map<string, Template> {
  const bad = headers.keys().find((name) => !/^[\w!#$%&'*+.^`|~-]+$/.test(name));
  if (bad !== undefined) throw new SoharaError(`"${bad}" is no name for a header; write \`Name: value\``);
  return headers;
}

/** `fetch` takes a header as one character per byte. */
function headerValue(name: string, given: string): string {
  const value = given.trim();
  if (/^[ -~]*$/.test(value)) return value;
  const bytes = unescape(encodeURIComponent(value.toWellFormed()));
  if (/^[\t -~\x80-\xff]*$/.test(bytes)) return bytes;
  throw new RecordError(
    `the header "${name}" would hold a line break or a control character; clean it with \`replace\``,
  );
}
