import type { Batch } from "../../data/batch.ts";
import type { Scope } from "../../contracts/context.ts";
import { RecordError, SoharaError } from "../../util/errors.ts";
import { show } from "../../data/json_write.ts";
import type { Expression, Template } from "../../contracts/options.ts";
import type { Report } from "../../contracts/output.ts";
import { compileTemplate } from "../../expr/template.ts";

/** Stands for a `${…}` while the text around it is examined. */
const SLOT = "\0";
const SKELETON = /^(?:(?<base>\0)|https?:\/\/(?:[^/?#]*@)?(?<host>[^/?#]+))(?<path>[^?#]*)/di;

/** Path segments that a URL parser would drop, or take for the parent folder. */
const NO_NAME = /^(?:\.|%2e){0,2}$/i;

/**
 * A `url` option. Each value is escaped or checked according to its position, so that it can't change the rest of the
 * URL.
 */
export class UrlTemplate {
  readonly #pieces: ((batch: Batch, report: Report) => (row: number) => string)[];
  /** The segments of the path that hold a value, counted back from its end. */
  readonly #filledSegments: number[];

  constructor({ parts }: Template, scope: Scope) {
    const { groups, indices } = skeletonOf(parts), { host = "", path } = groups!;
    const [hostStart, hostEnd] = indices!.groups!.host ?? [0, 0];
    const segments = path.split("/");
    this.#filledSegments = segments.flatMap((name, i) => name.includes(SLOT) ? [i - segments.length] : []);
    this.#pieces = parts.map((part, index) => {
      if (typeof part === "string") return () => () => part;
      const at = textOf(parts.slice(0, index)).length;
      const escape = at === 0 ? undefined : at >= hostStart && at < hostEnd ? hostPart(part, host === SLOT) : encoded;
      return compileTemplate({ parts: [part] }, scope, escape).bind;
    });
  }

  /** The function throws a `RecordError` for a row that fails. */
  bind(batch: Batch, report: Report): (row: number) => string {
    const pieces = this.#pieces.map((bind) => bind(batch, report));
    return (row) => {
      const url = pieces.reduce((text, piece) => text + piece(row), "");
      const segments = this.#filledSegments.length > 0 ? url.split(/[?#]/, 1)[0].split("/") : [];
      const bad = this.#filledSegments.map((index) => segments.at(index)!).find((name) => NO_NAME.test(name));
      if (bad === undefined) return url;
      throw new RecordError(
        `a value in the path of \`url\` is ${bad ? show(bad) : "empty or missing"}, which would call another ` +
          "address; leave such records out with `when`",
      );
    };
  }
}

/** Checks the template. Errors never show the URL, which may be a secret. */
export function checkUrl(template: Template): Template {
  const { host } = skeletonOf(template.parts).groups!;
  if (/[^:\0]\0+$/.test(host ?? "")) {
    throw new SoharaError('a value at the end of the host could name another server; put a "/" before it');
  }
  if (host && !URL.canParse(`http://${host.replaceAll(/\0(?=.*\.)/g, "a").replaceAll(SLOT, "1")}`)) {
    throw new SoharaError("the host or the port is not valid");
  }
  return template;
}

/** The origin of the server that all records go to, if there is one. */
export function fixedOriginOf({ parts }: Template): URL | undefined {
  const { groups, input } = skeletonOf(parts), { base, host } = groups!;
  return base || host.includes(SLOT) ? undefined : new URL(`${input.split(":", 1)[0]}://${host}`);
}

function skeletonOf(parts: Template["parts"]): RegExpExecArray {
  const match = SKELETON.exec(textOf(parts));
  if (!match) throw new SoharaError("it must start with https:// or http:// and a host");
  return match;
}

function textOf(parts: Template["parts"]): string {
  return parts.map((part) => typeof part === "string" ? part : SLOT).join("");
}

function encoded(text: string): string {
  return encodeURIComponent(text.toWellFormed());
}

function hostPart({ source }: Expression, isWhole: boolean): (text: string) => string {
  return (text) => {
    if ((isWhole ? /^[\w.-]+(:\d+)?$/ : /^[\w-]+$/).test(text)) return text;
    throw new RecordError(`\`${source}\` is ${show(text)}, which can't stand in the host of \`url\``);
  };
}
