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

/** Whether a route of the first shape would answer some of the requests for the second, as `/a/1` does for `/a/:`. */
export function shadows(shape: string, other: string): boolean {
  const own = shape.split("/"), others = other.split("/");
  const differing = own.keys().filter((index) => own[index] !== others[index]).toArray();
  return own.length === others.length && others[differing[0]] === ":" &&
    differing.every((index) => own[index] === ":" || others[index] === ":");
}
