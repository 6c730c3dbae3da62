import type { WorkerContext } from "../contracts/trigger.ts";
import { addressOf, withoutBrackets } from "./listening.ts";

const DEFAULT_HOST = "127.0.0.1", DEFAULT_PORT = 9527;

type Listen = WorkerContext["listen"];

/** Where a route is served: as its trigger says, or else as the server does. */
export function bindAddressOf(own: Listen, server: Listen): { hostname: string; port: number; address: string } {
  const host = own.host ?? server.host ?? DEFAULT_HOST, port = own.port ?? server.port ?? DEFAULT_PORT;
  const hostname = host === "localhost" ? DEFAULT_HOST : withoutBrackets(host);
  return { hostname, port, address: addressOf(hostname, port) };
}

/** Paths of one shape match the same requests. */
export function shapeOf(path: string): string {
  return path.replace(/\/:[^/]+/g, "/:");
}
