import { BROKERS } from "../../brokers/mod.ts";
import { checkFilter, checkStream, isShared, problemOf } from "../../brokers/nats/options.ts";
import { opt, type Template } from "../../contracts/options.ts";
import { hostsOf, loginOptions, parseAddress, splitAddresses } from "../../nats/options.ts";
import { SoharaError } from "../../util/errors.ts";
import { defineBroker } from "./definition.ts";
import { atLeastOne, prefetch } from "./queue_options.ts";

const details = "See [NATS](nats.md).";

export default defineBroker({
  type: "nats",
  place: "a NATS subject or JetStream stream",
  load: BROKERS.nats,
  connection: {
    servers: opt.list(
      opt.text().refine((text) => splitAddresses(text).map((address) => (parseAddress(address), address))),
      "As `nats://host:4222`. List all of a cluster.",
    )
      .refine((lists) => atLeastOne(lists.flat())),
    stream: opt.text("The JetStream stream. By default it is the one that captures the subject.").refine(checkStream)
      .optional(),
    jetstream: opt.flag("`true` refuses a subject that no stream captures, and `false` does not look for a stream.")
      .optional(),
    ...loginOptions,
  },
  reading: {
    options: {
      subject: opt.text("It may have the wildcards `*` and `>`. By default the whole `stream` is read.")
        .refine(checkFilter).optional(),
      prefetch,
      shared: opt.flag("Served: all nodes read at once. With `false` one does at a time, and in order.").default(true),
      ack_wait: opt.duration("After this time a dead node's messages go to the others. The default is 30s.")
        .refine(checkAckWait).optional(),
    },
    example: 'servers: "${env.NATS_URL}", subject: orders.>',
    details,
    description: ({ subject, stream, ...login }) =>
      `${[subject, stream && `stream ${stream}`].filter(Boolean).join(" in ")} of NATS at ${hostsOf(login)}`,
    identity: ({ subject, stream }) => JSON.stringify([subject, stream]),
    sharing: (options) => isShared(options) ? "messages" : "none",
    isEndless: ({ jetstream }) => jetstream === false,
    check(options) {
      if (!options.subject && !options.stream) throw new SoharaError('it needs a "subject", a "stream" or both');
      checkKind(options);
    },
  },
  writing: {
    options: { subject: opt.template("Each message's subject.").refine(checkSubject) },
    example: 'servers: "${env.NATS_URL}", subject: "orders.${country}"',
    details,
    topic: ({ subject }) => ["subject", subject],
    check: checkKind,
  },
});

function checkKind({ stream, jetstream }: { stream?: string; jetstream?: boolean }): void {
  if (stream && jetstream === false) throw new SoharaError('"stream" does not go with "jetstream: false"');
}

function checkAckWait(milliseconds: number): number {
  if (milliseconds >= 1000) return milliseconds;
  throw new SoharaError("it must be at least 1s");
}

function checkSubject(subject: Template): Template {
  const problem = problemOf(subject.parts.map((part) => typeof part === "string" ? part : "x").join(""));
  if (problem) throw new SoharaError(`nothing can be published to this subject: ${problem}`);
  return subject;
}
