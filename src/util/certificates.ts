import type { DetailedPeerCertificate, PeerCertificate } from "node:tls";

/** In DER, the tag of a certificate's version. Version 1 leaves that field out. */
const VERSION_TAG = 0xa0;

/**
 * For `checkServerIdentity` of node:tls. If a chain has a certificate of X.509 version 1, Deno compares only its names and
 * checks no signature (https://github.com/denoland/deno/pull/36248), so such a chain proves nothing.
 */
export function uncheckedChainError(leaf: PeerCertificate): Error | undefined {
  const chain = new Set([leaf as DetailedPeerCertificate]);
  for (const { raw, issuerCertificate } of chain) {
    if (raw[contentOf(raw, contentOf(raw, 0))] !== VERSION_TAG) {
      return new Error(
        "the server has a certificate of X.509 version 1, which can't be verified. Issue it again with an extension, " +
          "such as subjectAltName",
      );
    }
    if (issuerCertificate) chain.add(issuerCertificate);
  }
}

/** Where the content of the DER element at `start` begins. */
function contentOf(der: Uint8Array, start: number): number {
  const length = der[start + 1];
  return start + 2 + (length & 0x80 ? length & 0x7f : 0);
}
