import {
  DiscardPolicy,
  JetStreamApiCodes,
  type JetStreamManager,
  type StreamConfig,
  type StreamInfo,
} from "@nats-io/jetstream";
import { nanos } from "@nats-io/transport-node";
import { UsageError } from "../../util/errors.ts";
import { checkFormat, FORMAT } from "../format.ts";
import { DEFAULT_LEASE } from "../options.ts";
import { ApiCode, hasCode } from "./errors.ts";
import type { NatsOptions } from "./options.ts";
import type { StreamKind, Streams } from "./streams.ts";

const DESCRIPTION = "Sohara store, format ";

/** How `max_bytes` is divided. The reserve bounds the size of the store, so that `snapshots` has room for two. */
const SHARES: Record<StreamKind, number> = { journal: 0.2, snapshots: 0.43, reserve: 0.36, presence: 0.01 };
/** The size of a new store in an account that demands one, unless the account has less than twice that. */
const DEFAULT_MAX_BYTES = 2 ** 30;
const LEAST_STREAM_BYTES = 2 ** 16;

type Settings = Partial<StreamConfig>;

/** Makes the streams that are missing, and checks those that are there. */
export class StreamSetUp {
  #defaultSize?: Promise<number>;

  constructor(readonly streams: Streams, readonly manager: JetStreamManager, readonly options: NatsOptions) {}

  async run(): Promise<Record<StreamKind, StreamConfig>> {
    const { streams, options: { lease } } = this;
    const republish = { src: streams.subject("journal", ">"), dest: streams.subject("live", ">") };
    const journal = await this.#ensure("journal", { republish, discard: DiscardPolicy.New });
    const snapshots = await this.#ensure("snapshots", { discard: DiscardPolicy.New });
    const { num_replicas } = journal;
    const reserve = await this.#ensure("reserve", { num_replicas, discard: DiscardPolicy.New });
    const lasting = (time: number) => ({ max_age: nanos(time), duplicate_window: nanos(time) });
    const initial = { max_msgs_per_subject: 1, ...lasting(DEFAULT_LEASE) };
    return {
      journal,
      snapshots,
      reserve,
      presence: await this.#ensure("presence", initial, lease ? lasting(lease) : {}),
    };
  }

  /** `initial` settings apply to a new stream, and `own` ones and the options to an existing one too. */
  async #ensure(kind: StreamKind, initial: Settings, own: Settings = {}): Promise<StreamConfig> {
    const { streams, manager, options: { replicas, max_bytes } } = this, name = streams.nameOf(kind);
    const chosen = { ...own };
    if (replicas) chosen.num_replicas = replicas;
    if (max_bytes) chosen.max_bytes = Math.floor(max_bytes * SHARES[kind]);
    const { config, state } = await manager.streams.info(name).catch((error) => {
      if (!hasCode(error, JetStreamApiCodes.StreamNotFound)) throw error;
      return this.#create(kind, { num_replicas: streams.mayBeCluster ? 3 : 1, ...initial, ...chosen });
    });
    if (!config.description?.startsWith(DESCRIPTION)) {
      throw streams.unavailable(`the stream ${name} is not Sohara's; choose another \`name\``);
    }
    checkFormat(Number(config.description.slice(DESCRIPTION.length)), streams.label);
    // The server would meet a lower limit by dropping messages. Other nodes may be adding some right now.
    const isLowered = chosen.max_bytes! < (config.max_bytes > 0 ? config.max_bytes : Infinity);
    if (isLowered && 2 * state.bytes > chosen.max_bytes!) {
      const least = Math.ceil(2 * state.bytes / SHARES[kind] / 1e6);
      throw new UsageError(`\`max_bytes\` is too small for what ${streams.label} holds; give at least ${least}MB`);
    }
    // At its limit, a stream would by default drop its oldest messages.
    if (initial.discard && (chosen.max_bytes ?? config.max_bytes) > 0) chosen.discard = initial.discard;
    const isAsChosen = Object.entries(chosen).every(([key, value]) => config[key as keyof StreamConfig] === value);
    return isAsChosen ? config : (await manager.streams.update(name, chosen)).config;
  }

  /** The server's refusals tell what it needs, since neither its greeting nor the account's limits say all of it. */
  async #create(kind: StreamKind, settings: Settings): Promise<StreamInfo> {
    const { streams, manager } = this;
    try {
      const names = { name: streams.nameOf(kind), subjects: [streams.subject(kind, ">")] };
      return await manager.streams.add({ ...names, description: DESCRIPTION + FORMAT, ...settings });
    } catch (error) {
      const mended = await this.#mended(kind, settings, error);
      if (!mended) throw error;
      return await this.#create(kind, { ...settings, ...mended });
    }
  }

  async #mended(kind: StreamKind, { num_replicas, max_bytes }: Settings, error: unknown): Promise<Settings | false> {
    if (hasCode(error, ApiCode.notClustered) && num_replicas !== 1) {
      if (!this.options.replicas) return { num_replicas: 1 };
      throw new UsageError(`${this.streams.label} is on a lone server, so \`replicas\` can only be 1`);
    }
    if (this.options.max_bytes) return false;
    if (hasCode(error, ApiCode.maxBytesRequired) && !max_bytes) {
      const size = await (this.#defaultSize ??= this.#sizeForAccount(num_replicas!));
      return { max_bytes: Math.max(Math.floor(size * SHARES[kind]), LEAST_STREAM_BYTES) };
    }
    const isTooLarge = hasCode(error, ApiCode.streamTooLarge, ApiCode.noStorage, ApiCode.noPeers, ApiCode.accountFull);
    return isTooLarge && max_bytes! > LEAST_STREAM_BYTES && { max_bytes: Math.floor(max_bytes! / 2) };
  }

  /** Half of the account's storage is left to others. */
  async #sizeForAccount(replicas: number): Promise<number> {
    const account = await this.manager.getAccountInfo(), { limits } = account.tiers?.[`R${replicas}`] ?? account;
    const bounds = [limits.max_storage / replicas / 2, limits.storage_max_stream_bytes / SHARES.snapshots];
    return Math.min(DEFAULT_MAX_BYTES, ...bounds.filter((bytes) => bytes > 0));
  }
}
