import type { BrokerTls } from "../../contracts/broker.ts";
import { type Checked, opt, type Template } from "../../contracts/options.ts";
import { namesOf, READABLE_FORMATS, STREAMING_FORMATS } from "../../formats/mod.ts";
import { readOptions, writeOptions } from "../../formats/options.ts";
import { SoharaError } from "../../util/errors.ts";
import { readCertificates, readPrivateKey } from "../../util/pem.ts";

// The options that mean the same for every broker.

const tlsFiles = opt.object({
  ca: opt.path("A PEM file with the certificates to trust, in place of the system's.").optional(),
  cert: opt.path("A PEM file with the client's certificate.").optional(),
  key: opt.path("A PEM file with its private key.").optional(),
}).refine((files) => {
  if ((files.cert === undefined) === (files.key === undefined)) return files;
  throw new SoharaError('a client certificate takes both "cert" and "key"');
});

export const CONNECTION_OPTIONS = {
  tls: opt.either([opt.flag(), tlsFiles], "Connect by TLS: `true`, or the PEM files `{ca, cert, key}`.").optional(),
};

/** The first bytes of a body tell its compression, and a broker's own option may have this name. */
const { compression: _, ...formatReading } = readOptions, { compression: __, ...formatWriting } = writeOptions;

export const GROUP_OPTIONS = {
  group: opt.text(
    "Readers of one group share the messages, and the broker keeps their place. By default a trigger is a group " +
      "of its own, and a run has none, so that it takes nothing from anyone.",
  ).refine((name) => {
    if (name.trim() === "") throw new SoharaError("the name is empty");
    return name;
  }).optional(),
  start: opt.choice(["earliest", "latest"], "Where a group begins that has read nothing yet.").default("earliest"),
};

export const READING_OPTIONS = {
  concurrency: opt.integer("Served: the most records that a step is given at once.", { min: 1 }).optional(),
  order_by: opt.expression("Served: records with the same value wait for each other, also while one is retried.")
    .optional(),
  body: opt.choice(
    ["auto", "text", "raw"],
    "`auto` reads a body by the `format`. `text` gives `{text}`, and `raw` gives `{type, size, base64}`.",
  ).default("auto"),
  format: opt.choice(namesOf(READABLE_FORMATS), "That of the bodies. The default is `json`.").optional(),
  ...formatReading,
};

export const KEYED_READING_OPTIONS = {
  key_field: opt.text("The field that holds the message's key, so that steps keyed by it can be spread over nodes.")
    .optional(),
};

/** Text without `${…}` is an expression, so that `key: user_id` is the field. */
const varyingTemplate = opt.template().refine((template): Template => {
  if (template.parts.some((part) => typeof part !== "string")) return template;
  throw new SoharaError("it must be an expression, or text with ${…} in it");
});

export const WRITING_OPTIONS = {
  headers: opt.either(
    [opt.mapping(opt.template()), opt.expression()],
    "Templates by name, or an expression that gives an object, such as `meta('headers')`.",
  ).optional(),
  body: opt.choice(["auto", "raw"], "`auto` writes the record in the `format`. `raw` sends the bytes of its `base64`.")
    .default("auto"),
  format: opt.choice(
    namesOf(STREAMING_FORMATS.filter(({ writer, assemble }) => writer && !assemble)),
    "That of the bodies, which have one record each.",
  ).default("json"),
  ...formatWriting,
};

export const KEYED_WRITING_OPTIONS = {
  key: opt.either(
    [opt.expression(), varyingTemplate],
    "An expression or a template. Messages with one key stay in order, and `null` is no key.",
  ).optional(),
  tombstone: opt.expression(
    "Where this holds the message has no body, which deletes its key from a compacted topic. By default that is so " +
      "for a record that was read from a tombstone and is still `{}`.",
  ).optional(),
  timestamp: opt.expression(
    "The message's time. By default, or for `null`, it is that of the Kafka message which the record came from, or else now.",
  ).optional(),
};

export type ConnectionOptions = Checked<typeof CONNECTION_OPTIONS>;
export type MessageReadOptions =
  & Checked<typeof READING_OPTIONS>
  & Partial<Checked<typeof GROUP_OPTIONS & typeof KEYED_READING_OPTIONS>>;
export type MessageWriteOptions = Checked<typeof WRITING_OPTIONS> & Partial<Checked<typeof KEYED_WRITING_OPTIONS>> & {
  keepsTombstones?: boolean;
};

/** The options as an adapter gets them. The files are read for each connection, as certificates get renewed. */
export function withCertificates<O extends ConnectionOptions>(options: O): Omit<O, "tls"> & { tls?: BrokerTls } {
  const { tls } = options;
  if (typeof tls !== "object") return { ...options, tls: tls ? {} : undefined };
  const ca = tls.ca && readCertificates(tls.ca, "tls.ca"), cert = tls.cert && readCertificates(tls.cert, "tls.cert");
  return { ...options, tls: { ca, cert, key: tls.key && readPrivateKey(tls.key, "tls.key") } };
}
