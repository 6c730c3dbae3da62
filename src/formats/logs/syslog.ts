// Syslog as RFC 3164 and RFC 5424 send it, and as rsyslog, syslog-ng and journalctl write it to files.
import { decodeText } from "../../bytes/bytes.ts";
import { Column } from "../../data/column.ts";
import type { Fields, Value } from "../../data/value.ts";
import { SPACE } from "../format.ts";
import { hasBom } from "../sniff.ts";
import { Cursor } from "./cursor.ts";
import type { Grammar } from "./grammar.ts";
import { knownColumns } from "./table.ts";
import { type TimedLayout, TimedParser } from "./timed_table.ts";

const TYPES = {
  time: "date",
  host: "string",
  app: "string",
  pid: "number",
  facility: "string",
  severity: "string",
  msgid: "string",
  data: "string",
  message: "string",
} as const;
const [TIME, HOST, APP, PID, FACILITY, SEVERITY, MSGID, DATA, MESSAGE] = Object.keys(TYPES).keys();

const FACILITIES = ("kern user mail daemon auth syslog lpr news uucp cron authpriv ftp ntp audit alert clock " +
  "local0 local1 local2 local3 local4 local5 local6 local7").split(" ");
const SEVERITIES = "emerg alert crit err warning notice info debug".split(" ");

const LESS = 0x3c, GREATER = 0x3e, OPEN = 0x5b, CLOSE = 0x5d, COLON = 0x3a, DASH = 0x2d, EQUALS = 0x3d, ONE = 0x31;

export const syslog: Grammar<TimedLayout> = {
  layOut: (_chunk, _lines, options) => ({
    layout: { columns: knownColumns(TYPES, options), calendar: { year: options.year } },
  }),
  parser: (cells, layout, records) => new SyslogParser(cells, layout, records),
};

function lacking(what: string): string {
  return `the line is not syslog, as it lacks ${what}. ` +
    "Set `multiline: true` if it goes on from the line before, or a `pattern` for another layout";
}

class SyslogParser extends TimedParser {
  protected override readonly hasKnownTypes = true;
  readonly #line = new Cursor(this.bytes);
  /** Where the names of facilities and severities lie among the cells. */
  readonly #names = new Map<string, number>();
  readonly #addName = (name: string) => this.cells.add(name);

  protected read(start: number, end: number): string | undefined {
    const { bytes } = this, line = this.#line.begin(start, end);
    if (line.skip(LESS)) {
      const priority = line.until(GREATER) && line.isDigits ? Number(decodeText(bytes, line.from, line.to)) : Infinity;
      if (priority >= 8 * FACILITIES.length) return lacking("a priority from <0> to <191>");
      this.#setName(FACILITY, FACILITIES[priority >> 3]);
      this.#setName(SEVERITY, SEVERITIES[priority & 7]);
    }
    const problem = bytes[line.at] === ONE && bytes[line.at + 1] === SPACE ? this.#modern() : this.#traditional();
    if (problem) return problem;
    line.skip(SPACE);
    const hasMark = line.peek() === 0xef && hasBom(bytes.subarray(line.at, end));
    this.setLines(MESSAGE, line.at + (hasMark ? 3 : 0), end);
  }

  protected override column(index: number): Column {
    return index === DATA ? new StructuredData(super.column(index)) : super.column(index);
  }

  #modern(): string | undefined {
    const line = this.#line;
    line.at += 2;
    if (!line.word() || !(line.isDash || this.setTime(TIME, line.from, line.to))) return lacking("a time");
    for (const column of [HOST, APP, PID, MSGID]) {
      if (!line.skip(SPACE) || !line.word()) return lacking("a host, an app, a process and a message id");
      if (!line.isDash) this.set(column, line.from, line.to);
    }
    line.skip(SPACE);
    const start = line.at;
    if (line.skip(DASH)) return undefined;
    do {
      let isSound = line.skip(OPEN) && line.word(CLOSE);
      while (isSound && line.skip(SPACE)) isSound = line.word(EQUALS) && line.skip(EQUALS) && line.quoted();
      if (!isSound || !line.skip(CLOSE)) return lacking('structured data such as [id key="value"], or a dash');
    } while (line.peek() === OPEN);
    this.set(DATA, start, line.at);
  }

  #traditional(): string | undefined {
    const { bytes } = this, line = this.#line, start = line.at;
    // The time ends with the first word that has a colon, which is at most the fourth.
    let colon = start;
    while (colon < start + 20 && bytes[colon] !== COLON) colon++;
    line.at = Math.min(colon, line.end);
    if (!line.word() || !this.setTime(TIME, start, line.to - +(bytes[line.to - 1] === COLON))) {
      return lacking('a time such as "Jan  2 15:04:05" or one in ISO 8601');
    }
    line.skipBlanks();
    // A local sender names no host.
    if (this.#tag()) return undefined;
    if (!line.word()) return lacking("a host");
    this.set(HOST, line.from, line.to);
    line.skip(SPACE);
    this.#tag();
  }

  /** Passes over `app:` or `app[pid]:`, if that comes next. */
  #tag(): boolean {
    const { bytes } = this, line = this.#line, start = line.at;
    line.word(OPEN);
    const nameEnd = line.to, hasPid = line.skip(OPEN) && line.word(CLOSE) && line.skip(CLOSE) && line.skip(COLON);
    // An address such as `fe80::` is a host.
    const isName = line.at === nameEnd && bytes[nameEnd - 1] === COLON && bytes[nameEnd - 2] !== COLON;
    if (nameEnd === start || !(hasPid || isName)) {
      line.at = start;
      return false;
    }
    this.set(APP, start, hasPid ? nameEnd : nameEnd - 1);
    if (hasPid) this.set(PID, line.from, line.to);
    return true;
  }

  #setName(column: number, name: string): void {
    const start = this.#names.getOrInsertComputed(name, this.#addName);
    this.set(column, start, start + name.length);
  }
}

/** Gives `[id key="value"]` as `{id: {key: "value"}}`. A key that comes several times has a list. */
class StructuredData extends Column {
  constructor(readonly texts: Column) {
    super();
  }

  value(row: number): Value {
    const text = this.texts.value(row), elements = new Map<string, Fields>();
    if (typeof text !== "string") return text;
    let element: Fields;
    for (const [, id, key, quoted] of text.matchAll(/\[([^ \]]+)| ([^=]+)="((?:[^"\\]|\\.)*)"/gs)) {
      if (id) element = elements.getOrInsert(id, new Map());
      else {
        const value = quoted.replace(/\\(["\\\]])/g, "$1"), before = element!.get(key);
        if (Array.isArray(before)) before.push(value);
        else element!.set(key, before === undefined ? value : [before, value]);
      }
    }
    return elements;
  }
}
