import { BROKERS } from "../../brokers/mod.ts";
import {
  COMPRESSIONS,
  DEFAULT_SESSION_TIMEOUT,
  formatAddress,
  MECHANISMS,
  parseAddress,
  topicProblem,
} from "../../brokers/kafka/options.ts";
import { opt } from "../../contracts/options.ts";
import { oauthOption } from "../../http/oauth/options.ts";
import { SoharaError } from "../../util/errors.ts";
import { defineBroker } from "./definition.ts";

/** An environment variable may hold several addresses. The text is not quoted in errors, as it may have a password. */
function addressesIn(texts: string[]): string[] {
  const parts = texts.flatMap((text) => text.split(",")).map((part) => part.trim()).filter(Boolean);
  if (parts.length === 0) throw new SoharaError('name at least one broker, as "host:9092"');
  return parts.map((part) => {
    const address = parseAddress(part);
    if (address) return formatAddress(address);
    throw new SoharaError('write each broker as "host:9092", with no scheme or user. See "tls" and "auth" for those');
  });
}

function checkedTopic(name: string): string {
  const problem = topicProblem(name);
  if (problem) throw new SoharaError(problem);
  return name;
}

const auth = opt.object({
  mechanism: opt.choice(MECHANISMS, "How the password is checked.").optional(),
  username: opt.text("The user.").optional(),
  password: opt.text("The password.").optional(),
  oauth2: oauthOption.optional(),
}, "A SASL login: `{mechanism, username, password}`, or `{oauth2}` for OAUTHBEARER with a client's credentials.")
  .refine(({ mechanism, username, password, oauth2 }) => {
    if (oauth2?.refresh_token !== undefined) {
      throw new SoharaError('Kafka takes a "client_secret", and no "refresh_token"');
    }
    if (oauth2 && (mechanism ?? username ?? password) === undefined) return { oauth2 };
    if (!oauth2 && mechanism && username !== undefined && password !== undefined) {
      return { mechanism, username, password };
    }
    throw new SoharaError(`give "username", "password" and a "mechanism" (${MECHANISMS.join(", ")}), or only "oauth2"`);
  });

export type KafkaAuth = typeof auth.checked;

export default defineBroker({
  type: "kafka",
  place: "a Kafka topic",
  async load() {
    const [adapter, { withTokens }] = await Promise.all([BROKERS.kafka(), import("./kafka_tokens.ts")]);
    return { default: withTokens(adapter.default) };
  },
  hasKeys: true,
  connection: {
    brokers: opt.list(opt.text(), "Some of the cluster's brokers, each as `host:port`.").refine(addressesIn),
    auth: auth.optional(),
  },
  reading: {
    options: {
      topic: opt.text("The topic.").refine(checkedTopic),
      session_timeout: opt.duration("Served: how long a node may be silent before its partitions go to others.")
        .refine((timeout) => {
          if (timeout >= 100 && timeout <= 3_600_000) return Math.round(timeout);
          throw new SoharaError("it must be from 100ms to 1h. By default brokers take 6s to 30m");
        })
        .default(`${DEFAULT_SESSION_TIMEOUT / 1000}s`),
    },
    example: "brokers: kafka:9092, topic: orders",
    details: "It reads only what transactions have committed. See [Kafka](kafka.md).",
    description: ({ topic }) => `Kafka topic ${topic}`,
    identity: ({ topic }) => topic,
    sharing: () => "partitions",
  },
  writing: {
    options: {
      topic: opt.template("The topic, which may depend on the record.").refine((template) => {
        if (template.parts.every((part) => typeof part === "string")) checkedTopic(template.parts.join(""));
        return template;
      }),
      compression: opt.choice(COMPRESSIONS, "How batches of messages are compressed.").default("none"),
    },
    example: "brokers: kafka:9092, topic: orders, key: customer",
    details: "Keys go to the partitions that Java's producer would choose. See [Kafka](kafka.md).",
    topic: ({ topic }) => ["topic", topic],
  },
});
