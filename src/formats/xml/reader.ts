// A document is read block by block. A block that begins between two records, inside the same elements as the first
// record, needs nothing from the blocks before it, and so can be read on any thread.
import { Buffer } from "node:buffer";
import { type Arena, heap } from "../../bytes/arena.ts";
import { withPadding } from "../../bytes/bytes.ts";
import { show } from "../../data/json_write.ts";
import { RecordError, SoharaError } from "../../util/errors.ts";
import { chunkOf } from "../blocks/decoder.ts";
import { isSample } from "../fields/cells.ts";
import { type Field, type FieldType, NO_FIELDS, refuseMisspelt } from "../fields/field.ts";
import { type FieldTree, NONE } from "../fields/tree.ts";
import { backingOf } from "../fields/tree_columns.ts";
import { asLatin1 } from "../fields/latin1.ts";
import { type Chunk, type Dialect, type Head, newlineOf, type Reader, type Remark, type Scan } from "../format.ts";
import type { ReadOptions } from "../options.ts";
import { type Declarations, readProlog } from "./prolog.ts";
import { type RecordRules, RecordScanner } from "./scanner.ts";
import { RecordFinder } from "./record_finder.ts";
import type { OpenElements } from "./walker.ts";

interface XmlDialect extends Dialect, RecordRules {
  /** Both are left out if the head has no record. */
  type?: FieldType;
  around?: OpenElements;
}

/** What a scan leaves for the next, in the state `ELSEWHERE`. */
interface Memory {
  open: OpenElements;
  /** Where the dialect lacks it. */
  type?: FieldType;
}

/** Where a chunk begins: before the root, among the records, or where its `Memory` says. */
const AT_START = 0, RESTING = 1, ELSEWHERE = 2;

export function xmlReader(options: ReadOptions): Reader<XmlDialect> {
  return {
    cutter: (head) => cutterFor(head, options),
    head: (chunk) => isSample(chunk) ? readHead(chunk, options) : undefined,
    scan(chunk, dialect, state, arena, memory) {
      const before = state === ELSEWHERE ? memory as Memory : { open: state === AT_START ? [] : dialect.around! };
      return scanRecords(chunk, dialect, before, options, arena);
    },
    facts: ({ path }) => ({ record: path.join("/") }),
    overrunHint: "Set `record` to the element that repeats",
  };
}

export function readHead(chunk: Chunk, options: ReadOptions): Head<XmlDialect> | undefined {
  const found = findRules(chunk, options);
  // The little that a quiet pipe has given may not show enough.
  const mayWait = !isSample({ ...chunk, isStalled: false });
  if (!found) return undefined;
  if ("problem" in found) {
    if (mayWait) return undefined;
    throw new SoharaError(found.problem);
  }
  const { rules, body, isSure } = found, allColumns = options.allDocuments?.fields.get(rules.path.at(-1)!)?.columns;
  const { type, around, isTentative, fatal } = learn(body, [], rules, { ...options, allColumns });
  if (type && !mayWait) refuseMisspelt(type, { ...options, allColumns });
  if (!type && !fatal && mayWait) return undefined;
  const problem = !around && !fatal && chunk.isLast && options.record &&
    new RecordFinder(body).outline().problemWith(options.record);
  if (problem) throw new SoharaError(problem);
  const dialect = { newline: newlineOf(chunk), restingState: RESTING, ...rules, type, around: type && around };
  return { dialect, end: body.start, isTentative: isTentative || !isSure };
}

/** What follows the prolog, and the name of its first element. `undefined` means that the prolog goes on. */
export function bodyOf(chunk: Chunk): { body: Chunk; root: string; declarations: Declarations } | undefined {
  const text = asLatin1(chunk.bytes, chunk.end), prolog = readProlog(text, chunk.bytes);
  if (!prolog) return undefined;
  const [, root = ""] = /^<(?:[^\s/>:]+:)?([^ \t\r\n/>]+)/.exec(text.slice(prolog.end)) ?? [];
  return { body: { ...chunk, start: prolog.end }, root, declarations: prolog.declarations };
}

function findRules(
  chunk: Chunk,
  { record, isMessage = false, allDocuments }: ReadOptions,
): { rules: RecordRules; body: Chunk; isSure: boolean } | { problem: string } | undefined {
  const found = bodyOf(chunk);
  if (!found && !chunk.isLast) return undefined;
  if (!found && asLatin1(chunk.bytes, chunk.end).trim()) {
    return { problem: "invalid XML: the input ends before its first element; it may be cut short" };
  }
  const { body = chunk, root = "", declarations = [] } = found ?? {};
  const choice = record
    ? { path: record.split("/"), isSure: true }
    : allDocuments?.records.get(root) ?? new RecordFinder(body).outline().choose(isMessage);
  if (!choice || "problem" in choice) return choice;
  const shared = allDocuments?.fields.get(choice.path.at(-1)!);
  const shapes = shared && { lists: shared.lists, objects: shared.objects };
  return { rules: { path: choice.path, isFound: !record, declarations, shapes }, body, isSure: choice.isSure };
}

interface Learned extends Pick<XmlDialect, "type" | "around">, Pick<Scan, "fatal"> {
  isTentative?: boolean;
}

/** What the records in a chunk show of their fields, if it has any. */
function learn(chunk: Chunk, open: OpenElements, rules: RecordRules, options: ReadOptions): Learned {
  const scan = (type: FieldType) => new RecordScanner(chunk, open, rules, type, options, heap).walk();
  const first = scan(NO_FIELDS), { members, around, fatal } = first;
  if (first.bounds.length === 0) return { around, fatal };
  const { tree } = members.hasClashes ? scan(members.renamed(first.tree.root)) : first;
  return { ...tree.learn(true), around, fatal };
}

function scanRecords(chunk: Chunk, dialect: XmlDialect, before: Memory, options: ReadOptions, arena: Arena): Scan {
  const type = dialect.type ?? before.type ?? learn(chunk, before.open, dialect, options).type;
  const scanner = new RecordScanner(chunk, before.open, dialect, type ?? NO_FIELDS, options, arena).walk();
  const { tree, bounds, bad, end, openAtEnd: open } = scanner;
  const isResting = JSON.stringify(open) === JSON.stringify(dialect.around), state = isResting ? RESTING : ELSEWHERE;
  const memory: Memory = { open, type: dialect.type ? undefined : type };
  // Only a document that is longer than its head gets here without having been checked for its records.
  const isMissing = chunk.isLast && !type && !scanner.around && before.open.length > 0 && !dialect.isFound;
  const missing = `the document has no <${options.record}>; leave out \`record\` to see which elements repeat`;
  return {
    backing: backingOf(tree),
    startOf: (row) => bounds[2 * row],
    endOf: (row) => bounds[2 * row + 1],
    bad,
    end,
    carry: () => ({ state, memory }),
    remarks: [...scanner.surroundings?.remarks ?? [], ...lateLists(tree, tree.root, bounds)],
    fatal: scanner.fatal ?? (isMissing ? { start: end, end, error: new RecordError(missing) } : undefined),
  };
}

/** Names the elements that repeat here, but that the head lacks or has only empty, and which so are lists only in some records. */
function lateLists(tree: FieldTree, parent: Field, bounds: number[]): Remark[] {
  return [...parent.members.values()].flatMap((field) => {
    const inner = lateLists(tree, field, bounds), path = field.type.column.name!;
    let row, node = field.repeats && !field.type.isList ? field.lastNode : NONE;
    for (; node !== NONE; node = tree.before(node)) if (tree.isRepeat(node)) row = tree.rowOf(node);
    if (row === undefined) return inner;
    const text =
      `${show(path)} repeats here but did not in the first records, so it is a list only where it repeats. ` +
      `To make it one everywhere, set \`lists: [${path}]\``;
    return [{ start: bounds[2 * row], text }, ...inner];
  });
}

/** Enough to show the records of most documents. If it does not, blocks are read in order. */
const CUTTER_SAMPLE_BYTES = 2 ** 16;

/** Cuts before the last tag that opens a record. */
function cutterFor(head: Uint8Array, options: ReadOptions): (block: Uint8Array) => number {
  let name = options.record?.split("/").at(-1);
  for (const length of [CUTTER_SAMPLE_BYTES, head.length]) {
    if (name) break;
    const sample = head.subarray(0, length),
      found = findRules(chunkOf(withPadding(sample), sample.length, false), options);
    if (found && "rules" in found) name = found.rules.path.at(-1);
  }
  const tag = Buffer.from(name ?? "*");
  return (block) => {
    const bytes = Buffer.from(block.buffer, block.byteOffset, block.length);
    for (let at = bytes.length; at > 0 && (at = bytes.lastIndexOf(tag, at - 1)) > 0;) {
      const opening = /<([\w.-]+:)?$/.exec(bytes.toString("latin1", Math.max(0, at - 64), at));
      if (opening && /[\s/>]/.test(String.fromCharCode(bytes[at + tag.length]))) return at - opening[0].length;
    }
    return 0;
  };
}
