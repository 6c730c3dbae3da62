import type { InPlaceOptions } from "../../contracts/storage.ts";
import { SoharaError } from "../../util/errors.ts";
import { InPlaceTransaction } from "../local/in_place.ts";
import type { S3Client } from "./client.ts";
import { Outbox } from "./outbox.ts";

/** Rolls files on this machine, and has each uploaded once it is complete. */
export class RolledObjects extends InPlaceTransaction {
  readonly #outbox: Outbox;

  constructor(options: InPlaceOptions, client: S3Client) {
    if (!options.roll) {
      throw new SoharaError(
        `step "${options.context.step.id}": a server's records never end, and an object in S3 can't grow; ` +
          "add `roll: 5m` for one object after another",
      );
    }
    const outbox = new Outbox(client, options.context);
    super(options, outbox);
    this.#outbox = outbox;
  }

  override async recover(): Promise<void> {
    await super.recover();
    this.#outbox.removeUnclaimed();
    this.#outbox.send();
  }

  override async close(): Promise<void> {
    try {
      await super.close();
      this.#outbox.send();
    } finally {
      await this.#outbox.close();
    }
  }
}
