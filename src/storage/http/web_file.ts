import { addressedTo, type Call, webUrl, withUserInHeader } from "../../http/call.ts";
import { SoharaError } from "../../util/errors.ts";
import { displayPath } from "../../util/paths.ts";
import type { Get } from "../remote/reply.ts";
import { send } from "../remote/send.ts";

/** The requests for the file at one URL. */
export class WebFile {
  /** The name that the last reply gave it: in `Content-Disposition`, or else by a redirect. */
  servedName?: string;
  readonly #call: Call;
  /** Where the redirects led. Going there at once spares a request, and keeps to one file while a `latest` moves on. */
  #target?: URL;

  constructor(path: string) {
    const url = webUrl(path), spelling = displayPath(path);
    if (!url) throw new SoharaError(`${spelling} is not a valid URL`);
    this.#call = withUserInHeader({ method: "GET", url, headers: {}, spelling, page: 1 });
  }

  readonly get: Get = async (headers, signal) => {
    const first = { ...this.#call, headers: { ...this.#call.headers, ...headers } }, target = this.#target;
    const call = target ? addressedTo(first, target) : first;
    try {
      const reply = await send(call, { signal, allowed: [416], secrets: [first.url, call.url].flatMap(secretsIn) });
      if (reply.url.href !== first.url.href) this.#target = reply.url;
      this.servedName = nameIn(reply.response.headers.get("content-disposition")) ?? reply.url.pathname;
      return reply;
    } catch (error) {
      if (!target || signal.aborted) throw error;
      // A signed target expires, and the first address then gives a new one.
      this.#target = undefined;
      return await this.get(headers, signal);
    }
  };
}

/** Any part of a query may be what grants access, and error pages repeat it. */
function secretsIn({ search, searchParams }: URL): string[] {
  const spelt = search.slice(1).split("&").map((pair) => pair.slice(pair.indexOf("=") + 1));
  return [search.slice(1), ...spelt, ...searchParams.values()];
}

/** Only its extension is used, so escapes can stay. */
function nameIn(disposition: string | null): string | undefined {
  const [, quoted, bare] = /\bfilename\*?\s*=\s*(?:"([^"]*)"|([^;\s]+))/i.exec(disposition ?? "") ?? [];
  return quoted ?? bare;
}
