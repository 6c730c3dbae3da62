import addressparser, { type MailboxAddress } from "nodemailer/lib/addressparser";
import type { Batch } from "../../data/batch.ts";
import type { Scope } from "../../contracts/context.ts";
import { RecordError, SoharaError } from "../../util/errors.ts";
import { show } from "../../data/json_write.ts";
import type { Template } from "../../contracts/options.ts";
import type { Report } from "../../contracts/output.ts";
import { compileTemplate } from "../../expr/template.ts";

const ADDRESS = String.raw`[^\s\p{Cc}@<>()[\],;:"\\]+@[^\s\p{Cc}@<>()[\],;:"\\]+`;
const BARE = new RegExp(`^${ADDRESS}$`, "u");
const NAMED = new RegExp(`^"?([^<>@]*?)"? *<(${ADDRESS})>$`, "u");

/** Stands for the part of a template with this index. */
const SLOT = /\ue000(\d+)\ue001/g;

/** The list is cut into mailboxes before any value is filled in, so no value can add one. */
function skeletonOf({ parts }: Template): MailboxAddress[] {
  const text = parts.map((part, index) => typeof part === "string" ? part : `\ue000${index}\ue001`).join("");
  // The parser takes what stands in angle brackets for an address only if it has an "@".
  return addressparser(text.replace(/<([^<>@]+)>/g, "<$1@\ue002>"), { flatten: true })
    .map(({ name, address }) => ({ name, address: address.replace("@\ue002", "") }));
}

/** Reports the mistakes in the template that don't depend on a record. */
export function checkMailboxes(template: Template): Template {
  for (const { name, address } of skeletonOf(template)) {
    const text = address || name;
    if (!text.match(SLOT) && !BARE.test(text)) throw new SoharaError(`${show(text)} is not an email address`);
  }
  return template;
}

/** The function throws a `RecordError` for a row that fails. */
export type BindMailboxes = (batch: Batch, report: Report) => (row: number) => MailboxAddress[];

/** A mailbox whose value is empty is left out. */
export function compileMailboxes(option: string, templates: readonly Template[], scope: Scope): BindMailboxes {
  const mailboxes = templates.flatMap((template) => {
    const compile = (text: string) => {
      const parts = text.split(SLOT).map((piece, index) => index % 2 ? template.parts[Number(piece)] : piece);
      return compileTemplate({ parts }, scope);
    };
    // To the parser, a mailbox that is one value is a name without an address.
    return skeletonOf(template).map(({ name, address }) => (address ? [name, address] : ["", name]).map(compile));
  });
  return (batch, report) => {
    const bound = mailboxes.map((pair) => pair.map((template) => template.bind(batch, report)));
    return (row) => bound.flatMap(([name, address]) => mailboxOf(option, name(row), address(row).trim()));
  };
}

function mailboxOf(option: string, name: string, text: string): MailboxAddress[] {
  if (text === "") return [];
  const [, ownName = "", address] = BARE.test(text) ? [text, "", text] : NAMED.exec(text) ?? [];
  if (address) return [{ name: oneLine(name || ownName), address }];
  throw new RecordError(`\`${option}\` got ${show(text)}, which is not one email address; for a list, use \`foreach\``);
}

export function oneLine(text: string): string {
  return text.replace(/[\p{Cc}\u2028\u2029]+/gu, " ").trim();
}
