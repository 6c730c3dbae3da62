import { masker } from "../../data/secrets.ts";
import { messageOf } from "../../util/errors.ts";
import type { Settings } from "./settings.ts";

export interface Keys {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
  expiration?: Date;
}

interface Source {
  /** For messages. */
  name: string;
  fetch(): Keys | Promise<Keys>;
}

/** Keys are renewed this many milliseconds before they expire, but not again within the second time. */
const RENEWAL_MARGIN = 300_000, LEAST_USE = 10_000;
/** The entries with which a profile says how to get keys, and does not hold them. */
const INDIRECT = [
  "role_arn",
  "credential_process",
  "credential_source",
  "sso_session",
  "sso_start_url",
  "login_session",
];

/** The keys of the first source that is set up. Without one, requests are anonymous. */
export class Credentials {
  readonly source?: Source;
  #keys?: Promise<Keys>;
  #renewAt = Infinity;

  constructor(settings: Settings) {
    this.source = sourceOf(settings);
  }

  get(): Promise<Keys> | undefined {
    if (Date.now() >= this.#renewAt) this.forget();
    return this.source && (this.#keys ??= this.#fetch(this.source));
  }

  /** The store has called them expired. */
  forget(): void {
    [this.#keys, this.#renewAt] = [undefined, Infinity];
  }

  async #fetch(source: Source): Promise<Keys> {
    try {
      const keys = await source.fetch(), expiry = keys.expiration?.getTime() ?? Infinity;
      // `Headers` would repeat a value that it refuses.
      if (secretsOf(keys).some((secret) => /[^ -~]/.test(secret))) {
        throw new Error("they hold a character that no key has");
      }
      this.#renewAt = Math.max(expiry - RENEWAL_MARGIN, Date.now() + LEAST_USE);
      return keys;
    } catch (error) {
      this.#renewAt = 0;
      // A program's command line and output, and a reply that is not JSON, may hold keys.
      const reason = messageOf(error).replace(/^Command failed.*/s, "its credential_process failed")
        .replace(/.*\bis not valid JSON.*/s, "the reply is not JSON").split("\n")[0];
      throw new Error(`there are no credentials from ${source.name}: ${masker([])(reason)}`);
    }
  }
}

export function secretsOf(keys: Keys | undefined): string[] {
  return keys ? [keys.accessKeyId, keys.secretAccessKey, keys.sessionToken ?? ""] : [];
}

/** Keys that stand in variables or files need none of AWS's libraries, which are slow to load. */
function sourceOf({ variables, profile, profileName, files, region }: Settings): Source | undefined {
  const { AWS_ACCESS_KEY_ID: id, AWS_SECRET_ACCESS_KEY: secret, AWS_SESSION_TOKEN: token } = variables;
  if (id || secret) {
    return { name: "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", fetch: () => staticKeys(id, secret, token) };
  }
  const name = `the profile "${profileName}"`, init = { ...files, profile: profileName, ignoreCache: true };
  if (profile.aws_access_key_id || INDIRECT.some((entry) => profile[entry])) {
    const isStatic = profile.aws_access_key_id && !profile.role_arn;
    let isFirst = true;
    const fetch = async () => {
      // A tool may write new keys into the file while a server runs.
      if (isStatic && isFirst) {
        isFirst = false;
        return staticKeys(profile.aws_access_key_id, profile.aws_secret_access_key, profile.aws_session_token);
      }
      return await (await import("@aws-sdk/credential-provider-ini")).fromIni({
        ...init,
        parentClientConfig: { region },
      })();
    };
    return { name, fetch };
  }
  if (variables.AWS_WEB_IDENTITY_TOKEN_FILE) {
    const fetch = async () =>
      await (await import("@aws-sdk/credential-provider-web-identity")).fromTokenFile({
        parentClientConfig: { region },
      })();
    return { name: "AWS_WEB_IDENTITY_TOKEN_FILE", fetch };
  }
  if (variables.AWS_CONTAINER_CREDENTIALS_RELATIVE_URI || variables.AWS_CONTAINER_CREDENTIALS_FULL_URI) {
    const fetch = async () => await (await import("@aws-sdk/credential-provider-http")).fromHttp()();
    return { name: "the container's role", fetch };
  }
  // A machine's role may be mightier than whoever runs a flow on it should be, so it is never tried unasked.
  if (variables.AWS_EC2_METADATA_DISABLED?.toLowerCase() !== "false") return undefined;
  const fetch = async () =>
    await (await import("@smithy/credential-provider-imds")).fromInstanceMetadataSource({ maxRetries: 2 })();
  return { name: "the machine's role", fetch };
}

function staticKeys(id?: string, secret?: string, token?: string): Keys {
  if (!id || !secret) throw new Error(`the ${id ? "secret key" : "key's id"} is missing`);
  return { accessKeyId: id.trim(), secretAccessKey: secret.trim(), sessionToken: token?.trim() };
}
