// Options of the brokers that hand out single messages, which RabbitMQ and NATS do.

import { opt } from "../../contracts/options.ts";
import { SoharaError } from "../../util/errors.ts";

export const prefetch = opt.integer(
  "How many messages are read ahead. By default that is up to 4,096, and about 16 MiB.",
  { min: 1, max: 65_535 },
).optional();

export function atLeastOne(addresses: string[]): string[] {
  if (addresses.length > 0) return addresses;
  throw new SoharaError("it needs an address");
}
