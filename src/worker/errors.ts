import { inspect } from "node:util";

/** A request failed. A function may also throw one with `retry`, to have the flow try its record again. */
export class WorkerError extends Error {
  override name = "WorkerError";
  /** The same may succeed later. */
  readonly retry: boolean;

  constructor(message: string, options: { retry?: boolean; cause?: unknown } = {}) {
    super(message, options);
    this.retry = options.retry ?? false;
  }
}

/** The connection ended before the answer came, so the request may or may not have taken effect. */
export class ConnectionLost extends WorkerError {
  constructor(reason: string) {
    super(reason, { retry: true });
  }
}

export function mayPass(error: unknown): boolean {
  return (error as { retry?: unknown } | null | undefined)?.retry === true;
}

export function describeError(error: unknown): string {
  // Node.js gives an error without a message if each address of a host refuses.
  return error instanceof Error ? error.message || (error as { code?: string }).code || error.name : String(error);
}

const MOST_LOSSES = 5;

/**
 * Counts the connections that end with one request unanswered, and throws once they are too many. The request may be
 * what ends them, and the server's reason does not always arrive.
 */
export function lossCounter(): (error: unknown) => void {
  let losses = 0;
  return (error) => {
    if (!(error instanceof ConnectionLost) || ++losses < MOST_LOSSES) return;
    const message = `${MOST_LOSSES} connections in a row ended before this request was answered: ${error.message}`;
    throw new WorkerError(message, { retry: true, cause: error });
  };
}

/** To turn another value into text would make one key of many, as `null` or `[object Object]`. */
export function checkedText(name: string, value: unknown): string {
  if (typeof value === "string") return value;
  throw new WorkerError(`the ${name} must be text, not ${inspect(value, { depth: 0, breakLength: Infinity })}`);
}
