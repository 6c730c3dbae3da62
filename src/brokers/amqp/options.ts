import { SoharaError } from "../../util/errors.ts";
import type { BrokerTls } from "../../contracts/broker.ts";

export interface AmqpServers {
  /** Nodes of one cluster, which are tried in turn. */
  url: string[];
  tls?: BrokerTls;
}

export interface AmqpQueue extends AmqpServers {
  queue?: string;
  /** The type to make the queue with, if it is not there. */
  declare?: "classic" | "quorum";
}

export interface AmqpReading extends AmqpQueue {
  queue: string;
  /** Routing keys by exchange. */
  bind?: Map<string, string[]>;
  prefetch?: number;
  shared?: boolean;
}

export interface AmqpWriting extends AmqpQueue {
  exchange?: string;
}

/** The longest name of a queue, an exchange or a header, and the longest routing key, in bytes. */
export const LONGEST_NAME = 255;

export function checkName(name: string): string {
  if (name !== "" && new TextEncoder().encode(name).length <= LONGEST_NAME) return name;
  throw new SoharaError(`a name takes 1 to ${LONGEST_NAME} bytes`);
}

export function checkUrl(text: string): string {
  const url = URL.parse(text);
  if (url?.hostname && ["amqp:", "amqps:"].includes(url.protocol) && !/@/.test(url.pathname + url.search + url.hash)) {
    return text;
  }
  // The text is not repeated, as nothing tells where a password ends in it.
  throw new SoharaError(
    "this is no AMQP address; write it as amqp://user:password@host:5672/vhost, or with amqps:// for TLS. " +
      "In a password, write `/`, `?`, `#` and `@` as %2F, %3F, %23 and %40",
  );
}

export function vhostOf(url: string): string {
  return new URL(url).pathname.slice(1).replace(/%2F/gi, "/") || "/";
}

/** Names the servers without their passwords. */
export function serversOf({ url }: AmqpServers): string {
  return `RabbitMQ at ${url.map((each) => new URL(each).host).join(", ")}`;
}
