import { SoharaError } from "../../util/errors.ts";
import type { BrokerTls } from "../../contracts/broker.ts";
import type { NatsLogin } from "../../nats/options.ts";

export interface NatsTarget extends NatsLogin {
  tls?: BrokerTls;
  stream?: string;
  /** `false` asks for plain subjects, and `true` refuses them. By default the server is asked for a stream. */
  jetstream?: boolean;
}

export interface NatsReading extends NatsTarget {
  subject?: string;
  /** As the flow gives it. Without one, a trigger's consumer is its own. */
  group?: string;
  prefetch?: number;
  shared?: boolean;
  /** In milliseconds. */
  ack_wait?: number;
  order_by?: unknown;
}

/** Messages that any node may get can't be kept in order. */
export function isShared({ shared = true, order_by }: Pick<NatsReading, "shared" | "order_by">): boolean {
  return shared && !order_by;
}

/** A longer one may not fit the server's `max_control_line`, and the server then closes the connection. */
const LONGEST_SUBJECT = 1000;

export function checkStream(name: string): string {
  if (/^[^\s.*>/\\]+$/.test(name)) return name;
  throw new SoharaError("a stream's name has no spaces, and none of . * > / \\");
}

export function checkFilter(subject: string): string {
  if (/^[^\s.]+(\.[^\s.]+)*$/.test(subject) && !/(^|\.)>\./.test(subject)) return subject;
  throw new SoharaError(
    "a subject is words with dots between them, such as orders.*.paid, and `>` can only be the last",
  );
}

/** Why nothing can be published to this subject, if so. It may have come from a record. */
export function problemOf(subject: string): string | undefined {
  if (subject.length > LONGEST_SUBJECT) return `it has more than ${LONGEST_SUBJECT} characters`;
  if (!/^[^\s.]+(\.[^\s.]+)*$/.test(subject)) return "it must be words with dots between them, and no spaces";
  if (/(^|\.)[*>](\.|$)/.test(subject)) return "wildcards are only for reading";
  if (/^\$(JS|SYS)\./.test(subject)) return "the server would take the message as a command";
}

/** Whether every subject that matches `subject` also matches `pattern`. */
export function covers(pattern: string, subject: string): boolean {
  const wanted = pattern.split("."), words = subject.split(".");
  for (const [index, word] of wanted.entries()) {
    if (word === ">") return index < words.length;
    if (word === "*" ? words[index] === ">" : word !== words[index]) return false;
  }
  return wanted.length === words.length;
}
