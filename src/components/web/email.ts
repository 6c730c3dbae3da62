import type { CallsOut } from "../../contracts/capabilities.ts";
import type { Batch } from "../../data/batch.ts";
import type { StepContext } from "../../contracts/context.ts";
import { RecordError, SoharaError } from "../../util/errors.ts";
import { type Checked, opt, type Option, type Template } from "../../contracts/options.ts";
import type { Operator } from "../../contracts/step.ts";
import { defineStep } from "../../contracts/step_type.ts";
import type { Output } from "../../contracts/output.ts";
import { compileTemplate } from "../../expr/template.ts";
import { callEach, concurrencyOption } from "./calls.ts";
import { deliveryIds } from "../../messaging/delivery_id.ts";
import { checkMailboxes, compileMailboxes, oneLine } from "./mailboxes.ts";
import { Mailer, type OutgoingMail, serverOption } from "./smtp.ts";

function mailboxes(description: string): Option<Template[]> {
  return opt.list(opt.template().refine(checkMailboxes), description);
}

const emailOptions = {
  smtp: serverOption,
  from: opt.template("The sender, as in `Shop <shop@example.com>`.").refine(checkMailboxes),
  to: mailboxes("The recipients. A value from the record gives at most one."),
  cc: mailboxes("Who gets a copy.").default([]),
  bcc: mailboxes("Who gets a copy that the others don't see.").default([]),
  reply_to: mailboxes("Where answers go.").default([]),
  subject: opt.template("The subject. Line breaks become spaces."),
  template: opt.template("The message as plain text. Without it and `html`, the message is the record.").optional(),
  html: opt.template("The message as HTML, in which values are escaped.").refine((html) => {
    if (html.parts[0] === "true") {
      throw new SoharaError("it holds the HTML itself, in place of `template` or beside it");
    }
    return html;
  }).optional(),
  ca: opt.path("A PEM file of the certificates to trust.").optional(),
  concurrency: concurrencyOption,
};

export default defineStep({
  kind: "sink",
  type: "email",
  main: "to",
  summary: "Sends an email for each record, over SMTP.",
  details: "Its `Message-ID` is the same whenever it is sent again. See [email](connectors.md#email).",
  example: "{ type: email, smtp: smtp://mail.example.com, from: shop@example.com, " +
    `to: "\${email}", subject: "Order \${id}", template: "Thank you, \${name}." }`,
  options: emailOptions,
  isStateless: true,
  create: emailSink,
});

function emailSink(options: Checked<typeof emailOptions>, context: StepContext): Operator & CallsOut {
  const { scope } = context, { smtp, ca, concurrency, template, html } = options;
  const lists = (["from", "to", "cc", "bcc", "reply_to"] as const)
    .map((name) => compileMailboxes(name, [options[name]].flat(), scope));
  const texts = [
    compileTemplate(options.subject, scope),
    html && !template ? undefined : compileTemplate(template ?? { parts: [{ source: "$" }] }, scope),
    html && compileTemplate(html, scope, escapeHtml),
  ];
  let mailer: Mailer | undefined;

  function bind(batch: Batch, out: Output, input: string): (row: number) => OutgoingMail {
    const listsOf = lists.map((bind) => bind(batch, out)), textsOf = texts.map((text) => text?.bind(batch, out));
    const idOf = deliveryIds(batch, input, context);
    return (row) => {
      const [[from], to, cc, bcc, replyTo] = listsOf.map((listOf) => listOf(row));
      const [subject, text, html] = textsOf.map((textOf) => textOf?.(row));
      const recipients = [...to, ...cc, ...bcc].map(({ address }) => address);
      if (!from || recipients.length === 0) {
        throw new RecordError(
          `\`${from ? "to" : "from"}\` is empty for this record; leave such records out with \`when\``,
        );
      }
      const messageId = `<${idOf(row)}@${from.address.split("@")[1]}>`;
      const message = { from, to, cc, replyTo, subject: oneLine(subject!), text, html, messageId };
      return { message, from: from.address, recipients };
    };
  }

  /** Sends a message. If it must be retried from the store for some recipients, the others must not get it again. */
  async function send(outgoing: OutgoingMail, out: Output): Promise<void> {
    const { state } = context, id = outgoing.message.messageId!, all = outgoing.recipients;
    outgoing.recipients = state.get(id) as string[] | undefined ?? all;
    try {
      await out.attempt(() => mailer!.send(outgoing));
      state.delete(id);
    } catch (error) {
      if (outgoing.recipients !== all) state.set(id, outgoing.recipients);
      throw error;
    }
  }

  return {
    calls: { concurrency, hasOwnTimeout: true },
    open: () => void (mailer = new Mailer(smtp, ca, concurrency, context)),
    process(batch, out, input) {
      const postingOf = bind(batch, out, input);
      return callEach(batch, out, concurrency, (row) => send(postingOf(row), out));
    },
    close: () => mailer?.close(),
  };
}

function escapeHtml(text: string): string {
  return text.replace(/[&<>"']/g, (character) => ENTITIES[character]);
}

const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&#39;" };
