// What the AWS command line would take from its variables and profile files, in the same order of precedence.

import { statIfExists } from "../local/disk.ts";

export type Variables = Record<string, string | undefined>;

export interface Settings {
  variables: Variables;
  profileName: string;
  /** Its entries in both files. One that is nested has a name such as `s3.addressing_style`. */
  profile: Variables;
  /** Where the profile files are, as AWS's libraries name them. */
  files: { filepath: string; configFilepath: string };
  /** The first guess for each bucket. */
  region: string;
  /** Left out for AWS itself. */
  endpoint?: URL;
  addressing: "auto" | "path" | "virtual";
  /** What stands before the region in a host name of AWS. */
  service: string;
  /** How often a request is tried, if that has been set. */
  tries?: number;
  /** A file with the certificates of private authorities. */
  caBundle?: string;
  sendsChecksums: boolean;
}

/** It becomes part of a host name. */
export const isRegion = (text: string): boolean => /^[a-z\d][\w-]{0,62}$/i.test(text);

export async function readSettings(given: Variables): Promise<Settings> {
  const variables = Object.fromEntries(Object.entries(given).filter(([, value]) => value?.trim()));
  const home = variables.HOME ?? variables.USERPROFILE ?? "";
  const pathOf = (name: string, file: string) => (variables[name] ?? `~/.aws/${file}`).replace(/^~(?=\/)/, () => home);
  const files = {
    filepath: pathOf("AWS_SHARED_CREDENTIALS_FILE", "credentials"),
    configFilepath: pathOf("AWS_CONFIG_FILE", "config"),
  };
  const named = variables.AWS_PROFILE ?? variables.AWS_DEFAULT_PROFILE, profileName = named ?? "default";
  const sections = await readSections(files), profile = sections[profileName] ?? {};
  if (!sections[profileName] && profileName !== "default") {
    throw new Error(`the profile "${named}" is in neither ${files.configFilepath} nor ${files.filepath}`);
  }
  const setting = (name: string) => variables[`AWS_${name.toUpperCase()}`] ?? profile[name];
  const isOn = (name: string) => setting(name)?.toLowerCase() === "true";

  const region = variables.AWS_REGION ?? variables.AWS_DEFAULT_REGION ?? profile.region ?? "us-east-1";
  if (!isRegion(region)) throw new Error(`"${region}" is no region; set AWS_REGION to one such as eu-west-1`);
  const endpoint = variables.AWS_ENDPOINT_URL_S3 ?? variables.AWS_ENDPOINT_URL ??
    sections[`services.${profile.services}`]?.["s3.endpoint_url"] ?? profile["s3.endpoint_url"] ?? profile.endpoint_url;
  const addressing = variables.AWS_S3_ADDRESSING_STYLE ?? profile["s3.addressing_style"] ?? "auto";
  if (addressing !== "auto" && addressing !== "path" && addressing !== "virtual") {
    throw new Error(`the addressing style must be auto, path or virtual, and is "${addressing}"`);
  }
  const tries = setting("max_attempts");
  if (tries !== undefined && !/^[1-9]\d*$/.test(tries)) {
    throw new Error(`the setting AWS_MAX_ATTEMPTS must be a whole number from 1 on, and is "${tries}"`);
  }
  return {
    variables,
    profileName,
    profile,
    files,
    region,
    endpoint: endpoint === undefined || isOn("ignore_configured_endpoint_urls") ? undefined : endpointAt(endpoint),
    addressing,
    service: `s3${isOn("use_fips_endpoint") ? "-fips" : ""}${isOn("use_dualstack_endpoint") ? ".dualstack" : ""}`,
    tries: tries === undefined ? undefined : Number(tries),
    caBundle: setting("ca_bundle"),
    sendsChecksums: setting("request_checksum_calculation")?.toLowerCase() !== "when_required",
  };
}

/** The library takes a tenth of a second to load, which a machine without the files is spared. */
async function readSections(files: Settings["files"]): Promise<Record<string, Variables | undefined>> {
  if (!Object.values(files).some(isReadable)) return {};
  return await (await import("@smithy/core/config")).parseKnownFiles({ ...files, ignoreCache: true });
}

function isReadable(path: string): boolean {
  try {
    return !!statIfExists(path);
  } catch {
    // A service may run with the home folder of another user.
    return false;
  }
}

/** The message leaves out the text, which may hold a password. */
function endpointAt(text: string): URL {
  const url = URL.parse(text.trim());
  if (url && /^https?:$/.test(url.protocol) && !(url.username || url.password || url.search)) return url;
  throw new Error(
    "the endpoint must be a URL such as https://s3.example.com, with no user or query; mend AWS_ENDPOINT_URL",
  );
}
