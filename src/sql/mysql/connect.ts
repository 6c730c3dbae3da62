import { checkServerIdentity, getCACertificates, type TLSSocket } from "node:tls";
import type { Socket } from "node:net";
import driver, { type Connection, type SslOptions } from "mysql2";
import { uncheckedChainError } from "../../util/certificates.ts";
import { reasonOf } from "../../util/paths.ts";
import type { ServerAddress } from "./url.ts";

/** The driver's connection, with what its types leave out. */
export interface Client extends Connection {
  stream: Socket;
  serverStatus: number;
  startTLS(onSecure: (error?: Error) => void): void;
}

const SETTINGS = {
  charset: "utf8mb4_general_ci",
  connectTimeout: 10_000,
  keepAliveInitialDelay: 10_000,
  // A server allows some thousands for all its clients.
  maxPreparedStatements: 32,
  // The server may not ask for our files, and names such as `count` stay free for columns.
  flags: ["-LOCAL_FILES", "-IGNORE_SPACE"],
  rowsAsArray: true,
  // By default these would go through doubles and `Date`.
  supportBigNumbers: true,
  dateStrings: true,
  jsonStrings: true,
  trace: false,
};

/** Connects and logs in. It fails with the driver's error. */
export async function connect(address: ServerAddress): Promise<Client> {
  if (address.sslMode === "DISABLED") return await logIn(address);
  return await logIn(address, tlsOptions(address)).catch((error) =>
    address.sslMode === "PREFERRED" && error.code === "HANDSHAKE_NO_SSL_SUPPORT"
      ? logIn(address)
      : Promise.reject(error)
  );
}

function logIn(address: ServerAddress, ssl?: SslOptions): Promise<Client> {
  const { host, port, user, password, database, options } = address;
  const client = driver.createConnection({
    ...SETTINGS,
    ...{ host, port, user, password, database, ssl },
    socketPath: options.socket,
    allowPublicKeyRetrieval: /^(|1|true|on)$/i.test(options["get-server-public-key"] ?? "off"),
  }) as Client;
  if (ssl?.rejectUnauthorized) {
    // The driver checks no IP address, and has no hook for a check of ours before it sends the password.
    const startTls = client.startTLS.bind(client);
    client.startTLS = (onSecure) =>
      startTls((error) => onSecure(error ?? certificateError(address, client.stream as TLSSocket)));
  }
  return new Promise((resolve, reject) => {
    client.once("connect", () => resolve(client));
    client.on("error", (error) => {
      client.destroy();
      client.stream.destroy();
      reject(error);
    });
  });
}

/** The files are read for each connection, so that a renewed certificate needs no restart. */
function tlsOptions({ sslMode, options }: ServerAddress): SslOptions {
  const [ca, cert, key] = [options["ssl-ca"], options["ssl-cert"], options["ssl-key"]].map((path) =>
    path && read(path)
  );
  if (!sslMode.startsWith("VERIFY")) return { cert, key, rejectUnauthorized: false };
  return {
    cert,
    key,
    ca: ca ?? [...getCACertificates("default"), ...getCACertificates("system")],
    rejectUnauthorized: true,
  };
}

function certificateError({ sslMode, host }: ServerAddress, socket: TLSSocket): Error | undefined {
  const certificate = socket.getPeerCertificate(true);
  return uncheckedChainError(certificate) ??
    (sslMode === "VERIFY_IDENTITY" ? checkServerIdentity(host, certificate) : undefined);
}

function read(path: string): string {
  try {
    return Deno.readTextFileSync(path);
  } catch (error) {
    throw new Error(`can't read ${path}: ${reasonOf(error)}`);
  }
}
