import { UsageError } from "../util/errors.ts";
import type { OptionFields } from "../contracts/options.ts";
import type { Store } from "../contracts/store.ts";
import { didYouMean } from "../util/suggest.ts";
import { type NatsOptions, natsOptions } from "./nats/options.ts";
import { type RedisOptions, redisOptions } from "./redis/options.ts";

export interface StoreConfig {
  /** The adapter. Defaults to `kv`. */
  name?: string;
  /** The adapter's options, already checked against `adapterOptions(name)`. */
  config?: Record<string, unknown>;
  /** The data folder, where `kv` keeps its files, and `redis` notes that its store exists. */
  folder?: string;
}

interface Adapter {
  options: OptionFields;
  /** Loads the adapter's code, so that nobody pays for one that is not used. */
  open(store: StoreConfig): Promise<Store>;
}

const adapters: Record<string, Adapter> = {
  kv: {
    options: {},
    async open({ folder }) {
      if (!folder) throw new UsageError("the kv adapter needs a data folder; give its path as `folder`");
      return (await import("./kv/mod.ts")).openKvStore(folder);
    },
  },
  memory: { options: {}, open: async () => (await import("./memory.ts")).openMemoryStore() },
  nats: {
    options: natsOptions,
    open: async ({ config }) =>
      (await import("./nats/mod.ts")).openNatsStore({ servers: [], ...config as Partial<NatsOptions> }),
  },
  redis: {
    options: redisOptions,
    open: async ({ config, folder }) =>
      (await import("./redis/mod.ts")).openRedisStore({ url: "", ...config as Partial<RedisOptions> }, folder),
  },
};

export const adapterNames: readonly string[] = Object.keys(adapters);

export function adapterOptions(name: string): OptionFields {
  return adapterNamed(name).options;
}

/** The adapter that a URL stands for, if the text is one. */
export function adapterAt(url: string): StoreConfig | undefined {
  if (/^(nats|tls):\/\//.test(url)) return { name: "nats", config: { servers: url.split(",") } };
  if (/^rediss?:\/\//.test(url)) return { name: "redis", config: { url } };
}

/** Opens a store, and creates it if there is none. Open one handle for each store in a process, and share it. */
export async function openStore(store: StoreConfig): Promise<Store> {
  return await adapterNamed(store.name ?? "kv").open(store);
}

function adapterNamed(name: string): Adapter {
  if (Object.hasOwn(adapters, name)) return adapters[name];
  throw new UsageError(
    `there is no adapter ${JSON.stringify(name)}; the adapters are ${adapterNames.join(", ")}.` +
      didYouMean(name, adapterNames),
  );
}
