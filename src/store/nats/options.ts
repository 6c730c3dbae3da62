import { SoharaError } from "../../util/errors.ts";
import { type Checked, opt } from "../../contracts/options.ts";
import { loginOptions } from "../../nats/options.ts";

export const natsOptions = {
  servers: opt.list(opt.text(), "Addresses such as `nats://host:4222`. The rest of a cluster is found through them."),
  name: opt.text("Starts the names of the streams and subjects, so deployments can share a cluster. Default `sohara`.")
    .refine(checkName).optional(),
  replicas: opt.integer("Copies of each stream. A new store gets 3 on a cluster and 1 on a lone server.", {
    min: 1,
    max: 5,
  }).optional(),
  lease: opt.duration("How long a silent node keeps its work. A new store gets 5s.").refine(checkLease).optional(),
  max_bytes: opt.size("The most that the store's streams take on each server. By default only NATS limits them.")
    .refine(checkMaxBytes).optional(),
  ...loginOptions,
  tls: opt.either([
    opt.flag(),
    opt.object({
      ca: opt.path("The certificate authority to trust, as PEM.").optional(),
      cert: opt.path("A client certificate, as PEM.").optional(),
      key: opt.path("The client certificate's private key, as PEM.").optional(),
    }),
  ], "Refuses a connection without TLS, as a `tls://` address does.").optional(),
};

type AllOptions = Checked<typeof natsOptions>;
export type NatsOptions = Pick<AllOptions, "servers"> & Partial<AllOptions>;

function checkName(name: string): string {
  if (/^[\w-]{1,64}$/.test(name)) return name;
  throw new SoharaError("a NATS store's name takes up to 64 letters, digits, `_` and `-`");
}

function checkMaxBytes(bytes: number): number {
  if (bytes >= 16e6) return bytes;
  throw new SoharaError("a NATS store needs at least 16MB");
}

function checkLease(milliseconds: number): number {
  if (milliseconds >= 500) return milliseconds;
  throw new SoharaError("a lease must last at least 500ms");
}
