import { SoharaError } from "../../util/errors.ts";

/** A small input stands for more than whoever reads it has room for. */
export class TooLargeUnpacked extends SoharaError {
  constructor(name: string, maxBytes: number) {
    super(`${name} comes to over ${maxBytes} bytes once it is unpacked`);
  }
}
