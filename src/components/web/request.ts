import type { Batch } from "../../data/batch.ts";
import type { Scope } from "../../contracts/context.ts";
import { RecordError, SoharaError } from "../../util/errors.ts";
import { type Checked, opt, type Template } from "../../contracts/options.ts";
import type { Report } from "../../contracts/output.ts";
import { compile, type Compiled } from "../../expr/compile.ts";
import { type CompiledTemplate, compileTemplate } from "../../expr/template.ts";
import { type Call, headerValue, webUrl, withUserInHeader } from "../../http/call.ts";
import { oauthOption } from "../../http/oauth/options.ts";
import { parseRate } from "../../util/rate.ts";
import { checkUrl, fixedOriginOf, UrlTemplate } from "./url_template.ts";

const METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"] as const;
export type Method = typeof METHODS[number];

export const METHODS_WITH_BODY: readonly Method[] = ["POST", "PUT", "PATCH"];

export const requestOptions = {
  url: opt.template("Where to call. Values are URL-encoded, except for one that opens the URL.").refine(checkUrl),
  method: opt.choice(METHODS, "POST for a sink and wherever there is a `body`, else GET.").optional(),
  headers: opt.mapping(opt.template(), "Request headers. One whose value is empty is left out.").refine(checkHeaders)
    .optional(),
  body: opt.expression("What to send: text as it is, and the rest as JSON. POST, PUT and PATCH default to the record.")
    .optional(),
  auth: opt.object({ oauth2: oauthOption }, "How to sign in. See [OAuth](connectors.md#oauth).").optional(),
  rate_limit: opt.text("The most requests in a span of time, such as `100/1m`, for all steps that call the host.")
    .refine(parseRate).optional(),
  ca: opt.path("A PEM file of certificates to trust besides the usual ones.").optional(),
};

export type RequestOptions = Checked<typeof requestOptions>;

export function checkRequest({ url, method, headers, body, auth }: RequestOptions): void {
  if (body && (method === "GET" || method === "HEAD")) {
    throw new SoharaError(`a ${method} request has no \`body\`; put the values in \`url\`, or use \`method: POST\``);
  }
  if (auth && !fixedOriginOf(url)) {
    throw new SoharaError(
      "with `auth`, a record must not choose the server that gets the token; write the host in `url`, or take it from a var",
    );
  }
  if (auth && headers?.keys().some((name) => name.toLowerCase() === "authorization")) {
    throw new SoharaError("`auth` sets the Authorization header, so take that out of `headers`");
  }
}

/** The request that a step makes for a record. */
export class RequestTemplate {
  readonly #url: UrlTemplate;
  readonly #method: Method;
  readonly #headers: [string, CompiledTemplate][];
  readonly #body?: Compiled;

  constructor({ url, method, headers, body }: RequestOptions, scope: Scope) {
    this.#url = new UrlTemplate(url, scope);
    this.#method = method ?? (body ? "POST" : "GET");
    this.#headers = Array.from(headers ?? [], ([name, value]) => [name.toLowerCase(), compileTemplate(value, scope)]);
    this.#body = body && compile(body, scope);
  }

  /** The function throws a `RecordError` for a row that fails. */
  bind(batch: Batch, report: Report): (row: number) => Call {
    const method = this.#method, urlOf = this.#url.bind(batch, report);
    const headersOf = this.#headers.map(([name, template]) => [name, template.bind(batch, report)] as const);
    const sendsRecord = !this.#body && METHODS_WITH_BODY.includes(method);
    const bodyOf = sendsRecord ? (row: number) => batch.record(row) : this.#body?.bind(batch, report);
    return (row) => {
      const spelling = urlOf(row), url = webUrl(spelling), headers: Call["headers"] = {};
      if (!url) throw new RecordError(`\`url\` gives "${spelling}", which is not an http or https URL`);
      for (const [name, render] of headersOf) {
        const value = headerValue(name, render(row));
        if (value) headers[name] = value;
      }
      const body = bodyOf?.(row) ?? undefined;
      return withUserInHeader({ method, url, headers, body, spelling, page: 1 });
    };
  }
}

function checkHeaders(headers: Map<string, Template>): Map<string, Template> {
  const bad = headers.keys().find((name) => !/^[\w!#$%&'*+.^`|~-]+$/.test(name));
  if (bad !== undefined) throw new SoharaError(`"${bad}" is no name for a header; write \`Name: value\``);
  return headers;
}
