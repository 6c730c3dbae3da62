// The load on a server that is being killed, and what it acknowledged.

const CONNECTIONS = 16;

/** Even events have an `Idempotency-Key`, and are sent until they are acknowledged. Odd ones are sent once. */
export class Senders {
  readonly acknowledged = new Set<number>();
  /** The server died before it answered, so each may be written once or not at all. */
  readonly doubtful = new Set<number>();
  /** Answers other than 202. They are kept, as nobody waits on the senders while the server lives. */
  readonly refusals: string[] = [];
  retries = 0;
  readonly #unanswered: number[] = [];
  #nextId = 0;

  constructor(readonly recordOf: (id: number) => object = (id) => ({ id })) {}

  get hasUnanswered(): boolean {
    return this.#unanswered.length > 0;
  }

  /** Resolves once the server is gone, or `goesOn` is false. */
  async sendTo(url: string, goesOn: () => boolean): Promise<void> {
    const send = async () => {
      while (goesOn()) {
        if (this.hasUnanswered) this.retries++;
        if (!await this.#send(url, this.#unanswered.pop() ?? this.#nextId++)) return;
      }
    };
    await Promise.all(Array.from({ length: CONNECTIONS }, send));
  }

  async #send(url: string, id: number): Promise<boolean> {
    const hasKey = id % 2 === 0, headers: HeadersInit = hasKey ? { "idempotency-key": String(id) } : {};
    const response = await fetch(url, { method: "POST", headers, body: JSON.stringify(this.recordOf(id)) }).catch(
      () => {},
    );
    if (response) {
      const body = await response.text().catch(String);
      if (response.status === 202) this.acknowledged.add(id);
      else this.refusals.push(`${response.status} ${body}`);
    } else if (hasKey) this.#unanswered.push(id);
    else this.doubtful.add(id);
    return response?.status === 202;
  }
}
