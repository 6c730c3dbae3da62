import { SoharaError } from "../../util/errors.ts";
import { type Checked, opt } from "../../contracts/options.ts";
import { loginOptions, splitAddresses } from "../../nats/options.ts";
import { checkLease, checkName, tlsOption } from "../options.ts";

export const natsOptions = {
  servers: opt.list(opt.text(), "Addresses such as `nats://host:4222`. The rest of a cluster is found through them.")
    .refine((texts) => texts.flatMap(splitAddresses)),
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
  tls: tlsOption("tls").optional(),
};

type AllOptions = Checked<typeof natsOptions>;
export type NatsOptions = Pick<AllOptions, "servers"> & Partial<AllOptions>;

function checkMaxBytes(bytes: number): number {
  if (bytes >= 16e6) return bytes;
  throw new SoharaError("a NATS store needs at least 16MB");
}
