import type { ByteInput, RandomAccessFile } from "../../contracts/storage.ts";
import { ChunkedInput } from "../../storage/chunked_input.ts";
import type { FormatType, TranslationContext } from "../format_type.ts";

const CHUNK_BYTES = 2 ** 18;
/** How many milliseconds the bytes of a pipe may wait for their chunk to fill. */
const PATIENCE = 5;

/** Starts a format's translator on an input whose `opening` has been read. Disposing of it leaves that input open. */
export async function translate(
  format: FormatType,
  original: ByteInput,
  opening: Uint8Array,
  context: TranslationContext,
): Promise<{ input: ByteInput } & AsyncDisposable> {
  const chunks = (await format.translator!())(fromStart(original, opening), context)[Symbol.asyncIterator]();
  let isReading = false;
  const next = async () => {
    isReading = true;
    return (await chunks.next().finally(() => isReading = false)).value;
  };
  // An input with a size never stalls, and so is cut into the same blocks on every run.
  const size = format.isBinary ? original.size ?? 0 : original.size;
  return {
    input: new ChunkedInput(next, { size, consumed: 0, close() {} }),
    async [Symbol.asyncDispose]() {
      const ending = chunks.return?.().catch(() => {});
      // A translator that is waiting for a quiet pipe ends only once that is closed.
      if (!isReading) await ending;
    },
  };
}

/** The whole of an input, which its translator may close without effect. */
function fromStart(input: ByteInput, opening: Uint8Array): ByteInput {
  const buffer = new Uint8Array(CHUNK_BYTES), replay = [opening.slice()];
  const next = async () => {
    if (replay.length > 0) return replay.pop();
    const { count, end } = await input.fill(buffer, 0, PATIENCE);
    return count === 0 && end === "ended" ? undefined : buffer.subarray(0, count);
  };
  const whole = new ChunkedInput(next, { size: input.size, consumed: 0, close() {} });
  return Object.assign(whole, { randomAccess: input.randomAccess && borrowed(input.randomAccess) });
}

function borrowed(file: RandomAccessFile): RandomAccessFile {
  return {
    size: file.size,
    stream: (range) => file.stream(range),
    load: (ranges) => file.load(ranges),
    [Symbol.dispose]() {},
  };
}
