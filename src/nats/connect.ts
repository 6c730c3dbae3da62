import { checkServerIdentity, type PeerCertificate } from "node:tls";
import {
  connect,
  type ConnectionOptions,
  credsAuthenticator,
  type NatsConnection,
  type TlsOptions,
} from "@nats-io/transport-node";
import { uncheckedChainError } from "../util/certificates.ts";
import { messageOf, SoharaError } from "../util/errors.ts";
import { hostsOf, type NatsLogin, parseAddress } from "./options.ts";
import "./sockets.ts";

/** With `tls`, or a `tls://` address, a server without TLS is refused. `settings` go to the client as they are. */
export async function connectToNats(
  login: NatsLogin,
  tls: TlsOptions | undefined,
  settings: ConnectionOptions,
): Promise<NatsConnection> {
  const urls = login.servers.map(parseAddress);
  const needsTls = tls || urls.some(({ protocol }) => protocol === "tls:");
  const checked = { ...tls, checkServerIdentity: identityCheck(urls) };
  try {
    return await connect({
      name: "sohara",
      servers: urls.map(({ host }) => host),
      ...loginOf(login, urls),
      authenticator: login.credentials ? credsAuthenticator(await Deno.readFile(login.credentials)) : undefined,
      tls: needsTls ? checked : undefined,
      noAsyncTraces: true,
      ...settings,
    });
  } catch (error) {
    throw new SoharaError(
      `can't connect to NATS at ${hostsOf(login)}: ${messageOf(error)}. ` +
        "Check the address, the credentials and the TLS options",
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

/** By NATS's custom an address may carry `user:password@` or `token@`. The client does not read those itself. */
function loginOf(
  { user, password, token }: NatsLogin,
  urls: URL[],
): { user?: string; pass?: string; token?: string } {
  const url = urls.find(({ username }) => username);
  if (user || token || !url) return { user, pass: password, token };
  const name = decodeURIComponent(url.username);
  return url.password ? { user: name, pass: decodeURIComponent(url.password) } : { token: name };
}
