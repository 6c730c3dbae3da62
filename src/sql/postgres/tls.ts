// libpq's `sslmode` and its files, as options of node:tls: https://www.postgresql.org/docs/current/libpq-ssl.html.

import { createPrivateKey } from "node:crypto";
import { existsSync } from "node:fs";
import { isIP } from "node:net";
import { checkServerIdentity, type ConnectionOptions, getCACertificates, type PeerCertificate } from "node:tls";
import { uncheckedChainError } from "../../util/certificates.ts";
import { reasonOf, unlessMissing } from "../../util/paths.ts";
import { type ConnectionParameters, type Host, userFile } from "./parameters.ts";

/** Whether to use TLS, for the first attempt and for any second one. */
export function tlsAttempts({ sslmode }: ConnectionParameters, { name, address }: Host): boolean[] {
  if (sslmode === "disable" || (name.startsWith("/") && !address)) return [false];
  return sslmode === "allow" ? [false, true] : sslmode === "prefer" ? [true, false] : [true];
}

/** The files are read for each connection, so that a renewed certificate needs no restart. */
export function tlsOptions(parameters: ConnectionParameters, { name }: Host): ConnectionOptions {
  const { sslmode, sslsni, ssl_min_protocol_version: minVersion, ssl_max_protocol_version: maxVersion } = parameters;
  const ca = authoritiesOf(parameters);
  return {
    ...clientCertificate(parameters),
    ...{ minVersion, maxVersion } as ConnectionOptions,
    servername: sslsni === "0" || isIP(name) ? undefined : name,
    ca,
    rejectUnauthorized: ca !== undefined,
    checkServerIdentity: (_, certificate) =>
      uncheckedChainError(certificate) ?? (sslmode === "verify-full" ? nameError(name, certificate) : undefined),
  };
}

/** In every mode, the server's certificate is checked if there is a root certificate. */
function authoritiesOf({ sslmode, sslrootcert }: ConnectionParameters): string | string[] | undefined {
  const system = () => [...getCACertificates("default"), ...getCACertificates("system")];
  if (sslrootcert === "system") return system();
  const path = sslrootcert ?? userFile("root.crt"), roots = read(path);
  if (roots?.includes("CERTIFICATE-----") === false) throw new Error(`${path} holds no certificate in PEM format`);
  if (roots) return roots;
  if (sslmode === "verify-full" && !sslrootcert) return system();
  if (sslmode.startsWith("verify") || (sslmode === "require" && sslrootcert)) {
    throw new Error(
      `sslmode=${sslmode} needs the root certificate ${path}, which is missing. Name it with sslrootcert`,
    );
  }
}

function clientCertificate({ sslcert, sslkey, sslpassword, sslcertmode }: ConnectionParameters): ConnectionOptions {
  const cert = sslcertmode === "disable" ? undefined : read(sslcert ?? userFile("postgresql.crt"));
  if (cert === undefined) return {};
  const path = sslkey ?? userFile("postgresql.key"), key = read(path);
  if (key === undefined) throw new Error(`the client certificate needs its key ${path}, which is missing. See sslkey`);
  try {
    return { cert, key: createPrivateKey({ key, passphrase: sslpassword }).export({ type: "pkcs8", format: "pem" }) };
  } catch {
    throw new Error(`${path} is not a key in PEM format, or sslpassword does not open it`);
  }
}

/** Unlike node:tls, libpq also finds an IP address in the common name, unless the certificate lists addresses. */
function nameError(name: string, certificate: PeerCertificate): Error | undefined {
  const { subject, subjectaltname } = certificate;
  if (isIP(name) && subject.CN === name && !subjectaltname?.includes("IP Address:")) return;
  return checkServerIdentity(name, certificate) &&
    new Error(`the server's certificate is for ${subjectaltname ?? subject.CN}, and not for ${name}`);
}

function read(path: string): string | undefined {
  try {
    return unlessMissing(() => Deno.readTextFileSync(path));
  } catch (error) {
    // A service's account often has a home that it can't enter, and so has none of the default files.
    if (path.startsWith(userFile("")) && !existsSync(path)) return;
    throw new Error(`can't read ${path}: ${reasonOf(error)}`);
  }
}
