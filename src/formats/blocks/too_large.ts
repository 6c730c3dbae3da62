import { SoharaError } from "../../util/errors.ts";

/** Tables seldom pack better than 50 to 1, and Deflate's best is 1,032 to 1. */
const MOST_GROWTH = 200, ANY_GROWTH_UP_TO = 2 ** 30;

/** What so many bytes of an archive, or of a compressed file that is not just streamed, may come to. */
export function unpackedLimit(packedSize: number): number {
  return Math.max(ANY_GROWTH_UP_TO, MOST_GROWTH * packedSize);
}

/** A small input stands for more than whoever reads it has room for. */
export class TooLargeUnpacked extends SoharaError {
  /** `isUsualLimit` says that `maxBytes` is from `unpackedLimit`, and not from an option. */
  constructor(name: string, maxBytes: number, isUsualLimit = false) {
    super(
      isUsualLimit
        ? `${name} unpacks to over 1 GiB and over ${MOST_GROWTH} times its size, which is the limit; ` +
          "if it is sound, unpack it first"
        : `${name} comes to over ${maxBytes} bytes once it is unpacked`,
    );
  }
}
