import { SoharaError } from "../util/errors.ts";
import { opt, type Option } from "../contracts/options.ts";

// What the options of the adapters with a server have in common.

/** How long a silent node keeps its work, in milliseconds. */
export const DEFAULT_LEASE = 5000;

export function checkName(name: string): string {
  if (/^[\w-]{1,64}$/.test(name)) return name;
  throw new SoharaError("a store's name takes up to 64 letters, digits, `_` and `-`");
}

export function checkLease(milliseconds: number): number {
  if (milliseconds >= 500) return milliseconds;
  throw new SoharaError("a lease must last at least 500ms");
}

/** `scheme` is that of the addresses which ask for TLS by themselves. */
export function tlsOption(scheme: string): Option<boolean | { ca?: string; cert?: string; key?: string }> {
  return opt.either([
    opt.flag(),
    opt.object({
      ca: opt.path("The certificate authority to trust, as PEM.").optional(),
      cert: opt.path("A client certificate, as PEM.").optional(),
      key: opt.path("The client certificate's private key, as PEM.").optional(),
    }),
  ], `Refuses a connection without TLS, as a \`${scheme}://\` address does.`);
}
