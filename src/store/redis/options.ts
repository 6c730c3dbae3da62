import { type Checked, opt } from "../../contracts/options.ts";
import { checkLease, checkName, tlsOption } from "../options.ts";

const RISKS = ["eviction", "lost_writes"] as const;
export type Risk = typeof RISKS[number];

export const redisOptions = {
  url: opt.text("The primary server, such as `redis://host:6379`. It may have a login, and a database as its path."),
  name: opt.text("Starts the names of the keys and channels, so deployments can share a server. Default `sohara`.")
    .refine(checkName).optional(),
  lease: opt.duration("How long this node keeps its work when it is silent. Default 5s.").refine(checkLease).optional(),
  accept: opt.list(opt.choice(RISKS), "The risks for which the server is not refused.").optional(),
  user: opt.text("An ACL user, with `password`.").optional(),
  password: opt.text("The password of the user, or of the server.").optional(),
  tls: tlsOption("rediss").optional(),
};

type AllOptions = Checked<typeof redisOptions>;
export type RedisOptions = Pick<AllOptions, "url"> & Partial<AllOptions>;
