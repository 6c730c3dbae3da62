import { checkServerIdentity, type PeerCertificate } from "node:tls";
import { connect, credsAuthenticator, type NatsConnection } from "@nats-io/transport-node";
import { uncheckedChainError } from "../../util/certificates.ts";
import { messageOf, UsageError } from "../../util/errors.ts";
import { StoreUnavailableError } from "../../contracts/store.ts";
import type { NatsOptions } from "./options.ts";
import "./sockets.ts";

/** `where` names the servers without the credentials that their addresses may hold. */
export async function connectTo(options: NatsOptions): Promise<{ connection: NatsConnection; where: string }> {
  const urls = options.servers.map(parseAddress);
  if (urls.length === 0) throw new UsageError("the nats adapter needs an address in `servers`");
  const where = urls.map(({ host }) => host).join(", ");
  const { ca, cert, key } = typeof options.tls === "object" ? options.tls : {};
  const needsTls = options.tls || urls.some(({ protocol }) => protocol === "tls:");
  const tls = { caFile: ca, certFile: cert, keyFile: key, checkServerIdentity: identityCheck(urls) };
  try {
    const connection = await connect({
      name: "sohara",
      servers: urls.map(({ host }) => host),
      ...loginOf(options, urls),
      authenticator: options.credentials ? credsAuthenticator(await Deno.readFile(options.credentials)) : undefined,
      tls: needsTls ? tls : undefined,
      timeout: 3000,
      // A server that hangs is left after about three seconds, and one that is down is tried for ever.
      pingInterval: 1000,
      maxPingOut: 2,
      maxReconnectAttempts: -1,
      reconnectTimeWait: 250,
      ignoreAuthErrorAbort: true,
      noAsyncTraces: true,
    });
    return { connection, where };
  } catch (error) {
    throw new StoreUnavailableError(
      `can't connect to NATS at ${where}: ${messageOf(error)}. Check the address, the credentials and the TLS options`,
      { cause: error },
    );
  }
}

/** The client takes every server that it reaches by IP address for `localhost`, so ask for a listed host instead. */
function identityCheck(urls: URL[]): typeof checkServerIdentity {
  return (name: string, certificate: PeerCertificate) => {
    const hosts = name === "localhost" ? urls.map(({ hostname }) => hostname.replace(/^\[|\]$/g, "")) : [name];
    const errors = hosts.map((host) => checkServerIdentity(host, certificate));
    return uncheckedChainError(certificate) ?? (errors.includes(undefined) ? undefined : errors[0]);
  };
}

function parseAddress(address: string): URL {
  const url = URL.parse(address.includes("://") ? address : `nats://${address}`);
  if (url?.hostname && ["nats:", "tls:"].includes(url.protocol)) return url;
  const shown = address.replace(/(^|(?<=:\/\/))(?!\w+:\/\/).*@/s, "");
  throw new UsageError(`${JSON.stringify(shown)} is no NATS address; write it as nats://host:4222 or tls://host:4222`);
}

/** By NATS's custom an address may carry `user:password@` or `token@`. The client does not read those itself. */
function loginOf(
  { user, password, token }: NatsOptions,
  urls: URL[],
): { user?: string; pass?: string; token?: string } {
  const url = urls.find(({ username }) => username);
  if (user || token || !url) return { user, pass: password, token };
  const name = decodeURIComponent(url.username);
  return url.password ? { user: name, pass: decodeURIComponent(url.password) } : { token: name };
}
