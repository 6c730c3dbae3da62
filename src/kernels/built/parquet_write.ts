// deno-fmt-ignore-file
// `deno task kernels` builds this from ../assembly/parquet_write.ts. Do not edit it.
import { load } from "../load.ts";

interface Kernels {
  /** The sum of the cells' lengths. */
  totalLength(cells: number, count: number): number;
  /** Writes a bit for each cell, or with `areCodes` for each code, which is 1 unless it is null. It gives how many are 1. */
  presence(items: number, count: number, areCodes: boolean, bits: number): number;
  /** Writes the cells that are not null one behind the other, `withLengths` each behind its length. It gives their size. */
  writePlain(cells: number, count: number, withLengths: boolean, out: number): number;
  /** Writes each cell at a multiple of `width`, with zeros for a null. If `width` is 0, it writes where each ends instead. */
  writeVector(cells: number, count: number, width: number, values: number, ends: number): void;
  /** Packs the index of each code but 0 in `width` bits, up to 24. Zeros follow up to a multiple of eight numbers. */
  packCodes(codes: number, count: number, width: number, out: number): void;
  /**
   * Gives each cell the code of the entry that has its bytes, and adds an entry where there is none. There are `size` of them
   * so far, with room for `count` more, and the result is how many there are then. `entries` holds their cells, and `heads`
   * their first 16 bytes, both by code. `slots` is a table of `2 ** slotBits` codes.
   */
  lookUp(cells: number, count: number, slots: number, slotBits: number, entries: number, heads: number, size: number, codes: number): number;
  /** For signed integers of 4 or 8 bytes, or with `areFloats` for floats. It gives false if one of those is NaN. */
  extremeNumbers(cells: number, count: number, width: number, areFloats: boolean, out: number): number;
  /** For values that are ordered as their bytes are. */
  extremeBytes(cells: number, count: number, out: number): void;
}

export const kernels: Kernels = load("AGFzbQEAAAABOQdgBH9/f38Bf2AFf39/f38AYAJ/fwF8YAR/f39/AGAIf39/f39/f38Bf2AFf39/f38Bf2ADf39/AAITAQNlbnYGbWVtb3J5AgOAAoCABAMJCAEAAgADBAUGBhYBewH9DAABAgMEBQYHCAkKCwwNDg8LB2oIC3RvdGFsTGVuZ3RoAAIIcHJlc2VuY2UAAwp3cml0ZVBsYWluAAELd3JpdGVWZWN0b3IAAAlwYWNrQ29kZXMABAZsb29rVXAABQ5leHRyZW1lTnVtYmVycwAGDGV4dHJlbWVCeXRlcwAHCpARCM8BAgV/AX4gACABQQN0aiEHA0AgACAHSQRAIAApAwAiCkIgiKdB/////wFxIQUgAyAGaiIIIAqnIgn9AAQA/QsEAEEQIQEDQCABIAVJBEAgASAIaiABIAlq/QAEAP0LBAAgAUEQaiEBDAELCyAFIQEDQCABIAJJBEAgAyAGaiABav0MAAAAAAAAAAAAAAAAAAAAAP0LBAAgAUEQaiEBDAELCyAGIAUgAiACIAVJG2ohBiACRQRAIAQgBjYCAAsgAEEIaiEAIARBBGohBAwBCwsLoQECBX8BfiACQQBHQQJ0IQQgAyECIAAgAUEDdGohBgNAIAAgBkkEQCACIAApAwAiCUIgiKdB/////wFxIgU2AgAgAiAEaiIHIAmnIgj9AAQA/QsEAEEQIQEDQCABIAVJBEAgASAHaiABIAhq/QAEAP0LBAAgAUEQaiEBDAELCyACIAQgBWpBACAJQj2IpxtqIQIgAEEIaiEADAELCyACIANrCzsBAX4gACABQQN0aiEBA0AgACABSQRAIAIgACkDAEIgiKdB/////wFxrXwhAiAAQQhqIQAMAQsLIAK6C9wBAQJ/A0AgAUEASgRAIAMiBEEBaiEDIARBAUEIIAEgAUEITht0QQFrIAIEeyAA/QAEAAUgAP0ABAAgAP0ABBD9DQQFBgcMDQ4PFBUWFxwdHh8L/QwAAAAAAAAAAAAAAAAAAAAA/Tf9pAEgAgR7IAD9AAQQBSAAQSBq/QAEACAA/QAEMP0NBAUGBwwNDg8UFRYXHB0eHwv9DAAAAAAAAAAAAAAAAAAAAAD9N/2kAUEEdHJBf3NxIgQ6AAAgBSAEaWohBSABQQhrIQEgAEEgQcAAIAIbaiEADAELCyAFC6MBAgF+A38gACABQQJ0aiEBA0AgACABSQRAIAAoAgAiBkEARyEHIAQgBiAHa60gBa2GhCEEIAUgAkEAIAdrcWoiBUEgTwRAIAMgBD4CACAEQiCIIQQgBUEgayEFIANBBGohAwsgAEEEaiEADAELCyAD/QwAAAAAAAAAAAAAAAAAAAAAIAT9HgD9CwQAIAP9DAAAAAAAAAAAAAAAAAAAAAD9CwQQC6IEAwh/An4DeyMAIRRBBCADdEEEayEOIAAgAUEDdGohDwNAIAAgD0kEQEEQIQggACkDACIRpyIN/QAEACAUQRAgEUIgiKdB/////wFxIgogCkEQTxv9D/0l/U4hEiAKrUIgiSAS/R0AhUKV+Kn6l7fem55/fkIgiSAS/R0BhUKT++eyhte/9FZ+IRBBACEBA0AgCCAKSQRAIBBCIIkgCCANav0ABAAgFEEQIAogCGsiCSAJQRBPG/0P/SX9TiIT/R0AhUKV+Kn6l7fem55/fkIgiSAT/R0BhUKT++eyhte/9FZ+IRAgCEEQaiEIDAELCyARQj2IpwRAIBBCwAAgA619iKdBAnQhCANAAkAgAiAIaiIJKAIAIgFFBEAgCSAGQQFqIgYiATYCACAEIAFBA3RqIBE3AwAgBSABQQR0aiAS/QsEAAwBCyAEIAFBA3RqKQMAIRAgBSABQQR0av0ABAAgEv1R/VMEf0EBBSAKIBBCIIinQf////8BcUcLRQRAIApBEE0Ef0EBBSAQp0EQaiEJIA1BEGohCyAKQRBrIQwCfwNAIAxBEEsEQEEAIAn9AAQAIAv9AAQA/SP9ZEH//wNHDQIaIAlBEGohCSALQRBqIQsgDEEQayEMDAELCyAJ/QAEACAL/QAEAP0j/WRBf3NoIAxPCwsNAQsgCEEEaiAOcSEIDAELCwsgByABNgIAIABBCGohACAHQQRqIQcMAQsLIAYL1gEBBn5CwAAgAq1CA4Z9IQhC////////////AEIAIAMbIQlC////////////ACEGQoCAgICAgICAgH8hBSAAIAFBA3RqIQEDQCAAIAFJBEAgACkDACIHQj2IQgBSBEAgBiAHpykDACAIhiIKIApCP4cgCYOFIgpZBEAgBCAHNwMAIAohBgsgBSAKVwRAIAQgBzcDCCAKIQULCyAAQQhqIQAMAQsLIAMEfyAGQoCAgICAgID4/wBCgICAgICAgMD/ACACQQhGGyIGQn+FWSAFIAZXcQVBAQsL3gQDBnsDfgR/IwAhCCAAIAFBA3RqIQwDQCAAIAxJBEAgACkDACIKQiCIp0H/////AXEhASAFIAqn/QAEACAIQRAgASABQRBPG/0P/SX9TiID/XchBiADIAT9dyEHAkBBACAKQj2IpyAGIAP9I/1kQX9zaCAGIAX9I/1kQX9zaEkEfyAHIAT9I/1kQX9zaCAHIAP9I/1kQX9zaEkFQQALG0UNACAJQj2IUCINBH9BAQUgBCAD/XciBiAD/SP9ZEF/c2ggBiAE/SP9ZEF/c2hJCwR/QQEFIAtCIIinQf////8BcSIBIApCIIinQf////8BcSIOIAEgDkkbIQ5BACEBAn8DQCABIA5JBEACQCABIAunav0ABAAiBiABIAqnav0ABAAiB/0j/WRB//8DcyIPBEAgD2giDyABaiAOTw0BIAYgB/13IAb9I/1kIA92QQFxDAQLIAFBEGohAQwCCwsLIAtCIIinQf////8BcSAKQiCIp0H/////AXFJCwsEQCAKIQsgAyEEIA1FDQELIA0Ef0EBBSAKQiCIp0H/////AXEiASAJQiCIp0H/////AXEiDSABIA1JGyENQQAhAQJ/A0AgASANSQRAAkAgASAKp2r9AAQAIgYgASAJp2r9AAQAIgf9I/1kQf//A3MiDgRAIA5oIg4gAWogDU8NASAGIAf9dyAG/SP9ZCAOdkEBcQwECyABQRBqIQEMAgsLCyAKQiCIp0H/////AXEgCUIgiKdB/////wFxSQsLBEAgAyEFIAohCQsLIABBCGohAAwBCwsgAiAJNwMAIAIgCzcDCAs=");
