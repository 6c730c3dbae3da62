import { UsageError } from "../util/errors.ts";
import { type Checked, opt } from "../contracts/options.ts";

export const loginOptions = {
  user: opt.text("A user name, with `password`.").optional(),
  password: opt.text("The user's password.").optional(),
  token: opt.text("An authentication token.").optional(),
  credentials: opt.path("A `.creds` file with a user's JWT and seed.").optional(),
};

export type NatsLogin = { servers: string[] } & Partial<Checked<typeof loginOptions>>;

/** NATS's own tools take several addresses with commas between them. A comma may also be part of a password. */
export function splitAddresses(text: string): string[] {
  return text.split(/\s*,\s*(?=\w+:\/\/|[^@]*$)/).filter(Boolean);
}

export function parseAddress(address: string): URL {
  const url = URL.parse(address.includes("://") ? address : `nats://${address}`);
  if (url?.hostname && ["nats:", "tls:"].includes(url.protocol)) return url;
  const shown = address.replace(/(^|(?<=:\/\/))(?!\w+:\/\/).*@/s, "");
  throw new UsageError(`${JSON.stringify(shown)} is no NATS address; write it as nats://host:4222 or tls://host:4222`);
}

/** Names the servers without the credentials that their addresses may hold. */
export function hostsOf({ servers }: NatsLogin): string {
  return servers.map((address) => parseAddress(address).host).join(", ");
}
