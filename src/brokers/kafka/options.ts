import type { BrokerTls } from "../../contracts/broker.ts";

export const MECHANISMS = ["plain", "scram-sha-256", "scram-sha-512"] as const;
export const COMPRESSIONS = ["none", "gzip", "snappy", "lz4", "zstd"] as const;
export type Compression = typeof COMPRESSIONS[number];

export const DEFAULT_SESSION_TIMEOUT = 15_000;

export interface Connecting {
  /** As `host:port`. Any one of them names the others. */
  brokers: readonly string[];
  tls?: BrokerTls;
  auth?: Login;
}

/** By SASL. `token` is asked for each connection, and again before the broker's session ends. */
export type Login =
  | { mechanism: typeof MECHANISMS[number]; username: string; password: string }
  | { mechanism: "oauthbearer"; token(): Promise<string> };

export interface Reading extends Connecting {
  topic: string;
  /** In milliseconds. */
  session_timeout?: number;
}

export interface Writing extends Connecting {
  compression?: Compression;
}

export interface Address {
  host: string;
  port: number;
}

/** Gives nothing unless the text is a host with an optional port. An IPv6 address stands in brackets. */
export function parseAddress(text: string): Address | undefined {
  const [, ipv6, name, port = "9092"] = /^(?:\[([\da-f:.]+)\]|([\w.-]+))(?::(\d+))?$/i.exec(text) ?? [];
  return (ipv6 ?? name) && +port > 0 && +port < 2 ** 16 ? { host: ipv6 ?? name, port: +port } : undefined;
}

export function formatAddress({ host, port }: Address): string {
  return `${host.includes(":") ? `[${host}]` : host}:${port}`;
}

/** Says what is wrong with the name of a topic, if anything is. */
export function topicProblem(name: string): string | undefined {
  if (/^(?!\.\.?$)[\w.-]{1,249}$/.test(name)) return;
  const shown = JSON.stringify(name.slice(0, 60));
  return `${shown} is no name of a Kafka topic, which has 1 to 249 letters, digits, dots, hyphens and underscores`;
}
