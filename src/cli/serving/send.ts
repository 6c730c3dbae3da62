import { SoharaError, UsageError } from "../../util/errors.ts";
import type { EventResult } from "../../contracts/trigger.ts";
import { type Fields, toPlain } from "../../data/value.ts";
import { wrapperToJson } from "../../data/wrapper.ts";
import { formatOfContents, hasBom } from "../../formats/sniff.ts";
import type { Input } from "../command.ts";
import { stderr, stdout } from "../terminal.ts";
import { connect } from "./connect.ts";
import type { SEND } from "./declarations.ts";

const WAIT_TIMEOUT = "30s";

export default async function send(input: Input<typeof SEND>): Promise<void> {
  const { flow, trigger, record, wait, key, json } = input;
  await using admin = await connect(flow, input, { needsFlows: true });
  if (wait && !admin.isLive) {
    throw new UsageError("--wait needs a running server with its admin API on; start one with `sohara serve`");
  }
  const name = await admin.nameOf(flow);
  const piped = record !== undefined || Deno.stdin.isTerminal()
    ? undefined
    : await new Response(Deno.stdin.readable).bytes();
  const isCsv = piped && formatOfContents(piped.subarray(hasBom(piped) ? 3 : 0)) === "csv";
  const reply = await admin.call("POST", ["triggers", name, trigger, "fire"], {
    body: record ?? piped,
    headers: { "Content-Type": isCsv ? "text/csv" : "application/json", "Idempotency-Key": encodeURI(key ?? "") },
    query: { wait: wait ? WAIT_TIMEOUT : undefined },
  }) as Fields;

  const { id, repeat, ending } = toPlain(reply) as { id: string; repeat?: boolean; ending?: EventResult };
  stdout.print(json ? wrapperToJson(reply) : id);
  if (repeat) stderr.print("That key was known, so nothing new was stored.");
  else if (!admin.isLive) stderr.print(["dim", "It is stored, and runs as soon as the flow is served."]);
  if (ending?.is === "failed") throw new SoharaError(`step "${ending.step}" failed: ${ending.message}`);
  if (ending?.is === "timeout") {
    throw new SoharaError(
      `the event was not through within ${WAIT_TIMEOUT}; it is stored, and is still being processed`,
    );
  }
}
