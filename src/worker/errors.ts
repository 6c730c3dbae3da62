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
