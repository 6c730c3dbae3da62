import { EventSourceParserStream } from "eventsource-parser/stream";
import { SoharaError, UsageError } from "../../util/errors.ts";
import { toJson } from "../../data/json_write.ts";
import type { Fields } from "../../data/value.ts";
import { parseWrapper } from "../../data/wrapper.ts";
import type { Input } from "../command.ts";
import { interruption } from "../signals.ts";
import { escapeControls, stderr } from "../terminal.ts";
import { plural } from "../text.ts";
import { AdminClient } from "../admin_client.ts";
import type { TAP } from "./declarations.ts";

const encoder = new TextEncoder();

export default async function tap(input: Input<typeof TAP>): Promise<void> {
  const { flow, step, limit = Infinity } = input, admin = await AdminClient.ofServer(flow, input);
  if (!admin) throw new UsageError("a tap needs a running server with its admin API on; start one with `sohara serve`");
  const signal = interruption(), query = { side: input.in ? "in" : "out" };
  const { body } = await admin.request("GET", ["tap", await admin.nameOf(flow), step], { query, signal });
  // Unlike the console, this tells when its reader is gone, which may be all that ends a tap.
  const out = Deno.stdout.writable.getWriter();
  const events = body!.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
  let count = 0;
  try {
    for await (const { event, data } of events) {
      const fields = parseWrapper(data) as Fields, skipped = fields.get("skipped") as number;
      if (event === "end") throw new SoharaError(`the tap has ended: ${fields.get("reason")}`);
      if (event === "open") stderr.print(["dim", `Watching the records that ${input.in ? "enter" : "leave"} ${step}.`]);
      if (event !== "record") continue;
      if (skipped > 0) stderr.print(["dim", `(${plural(skipped, "record")} not shown)`]);
      await out.write(encoder.encode(`${escapeControls(input.json ? data : toJson(fields.get("record")!))}\n`));
      if (++count === limit) return;
    }
  } catch (error) {
    if (signal.aborted || error instanceof Deno.errors.BrokenPipe) return;
    if (error instanceof SoharaError) throw error;
  }
  throw new SoharaError("the tap has ended: the server is gone");
}
