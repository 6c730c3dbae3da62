import type { StepContext } from "../../contracts/context.ts";
import { type Checked, opt, type Template } from "../../contracts/options.ts";
import { defineStep } from "../../contracts/step_type.ts";
import type { InPlaceOptions } from "../../contracts/storage.ts";
import { isPattern, topLevel } from "../../expr/field_pattern.ts";
import { attachedSchemaOption, compileSchema } from "../../expr/schema.ts";
import { compileTemplate } from "../../expr/template.ts";
import { describeName, formatOf, FORMATS, namesOf, WRITABLE_FORMATS } from "../../formats/mod.ts";
import { writeOptions } from "../../formats/options.ts";
import { refuseDefaultFormat, refuseOutputName } from "../../formats/unsupported.ts";
import { writing } from "../../storage/errors.ts";
import { storageOf } from "../../storage/mod.ts";
import { SoharaError } from "../../util/errors.ts";
import { displayPath, schemeOf } from "../../util/paths.ts";
import { terminalWidth } from "../../util/terminal.ts";
import { FileSink } from "./file_sink.ts";
import { compressed, type OutputSettings } from "./output_files.ts";
import { PathTemplate } from "./path_template.ts";

/** A template over, say, an id would fill the disk with tiny files. */
const MAX_FILES = 100_000;

const options = {
  path: opt.pathTemplate("The file, an [`s3://` path](s3.md), or `-` for stdout. Missing folders are made."),
  format: opt.choice(
    namesOf(WRITABLE_FORMATS),
    "By default the extension tells, or else it is `jsonl`. A run shows a `table` on a terminal.",
  ).optional(),
  append: opt.flag("Add to the file instead of replacing it. CSV follows the header that is there.").default(false),
  roll: opt.either(
    [opt.duration().refine((milliseconds) => ({ milliseconds })), opt.size().refine((bytes) => ({ bytes }))],
    "Under `serve`: close the file after this time (`1h`) or size (`100MiB`) and begin another. Each has the time " +
      "at which it was begun in its name.",
  ).optional(),
  sheet: opt.template("Excel: the name of the sheet. A template gives a sheet for each value.").optional(),
  schema: attachedSchemaOption,
  ...writeOptions,
};

export default defineStep({
  kind: "sink",
  type: "file",
  main: "path",
  summary: "Writes records to a file, to one file per value, or to standard output.",
  details: "A file appears whole when the run succeeds, and a failed run leaves the old one. A sink that gets only " +
    "failed records is written either way. In a templated path, an empty value is written `_`, and no value can " +
    "lead out of the folder before it. Under `serve`, records are appended as they come, and " +
    `${
      FORMATS.flatMap(({ needsClosing }) => needsClosing ?? []).join(" or ")
    } needs \`roll\`. See [formats](formats.md).`,
  example: `{ kind: sink, type: file, path: "by_country/\${country}.csv" }`,
  options,
  check: ({ path, ...options }) => refuseOutputName(endingOf(path), options),
  isStateless: true,

  async create(options, context) {
    const settings = await settingsOf(options, context, "table"),
      { path: { fixed, folder }, storage, writer } = settings;
    let isHeaderFinal = settings.append;
    if (fixed !== undefined && !isHeaderFinal && storage.openPipe) {
      await writing(fixed, async () => isHeaderFinal = (await storage.stat(fixed))?.kind === "pipe");
    }
    await checkReplacingInput(settings, context);
    const sink = new FileSink(
      {
        ...settings,
        widening: isHeaderFinal ? undefined : writer.widening,
        maxFiles: MAX_FILES,
        // The records that failed are what a user needs most after a failed run.
        outlivesFailure: context.handlesErrors,
        inPlace: canGrow(settings)
          ? (isResumable) => inPlaceTransaction(settings, { context, isUnrecoverable: !isResumable })
          : undefined,
      },
      await storage.stage({
        context,
        folder: fixed === undefined ? folder : undefined,
        isConverted: !!settings.format.assemble || settings.compression !== "none",
      }),
      context,
    );
    return Object.assign(sink, { conform: options.schema && compileSchema(options.schema) });
  },

  async createStreaming(options, context) {
    const settings = await settingsOf(options, context, "jsonl"),
      { format, writer, compression } = settings;
    refuseEndless(settings, !!options.roll, context.step.id);
    const roll = options.roll && {
      limit: options.roll,
      footer: await compressed(writer.encoder.end(false), compression),
      spoolFormat: format.assemble && format.name,
    };
    const transaction = await inPlaceTransaction(settings, { context, roll });
    const sink = new FileSink({ ...settings, append: true, maxFiles: Infinity, isLazy: !!roll }, transaction, context);
    return Object.assign(sink, {
      conform: options.schema && compileSchema(options.schema),
      nextWake: transaction.nextWake.bind(transaction),
      wake: transaction.wake.bind(transaction),
    });
  },
});

async function checkReplacingInput({ path: { fixed }, append, writer }: OutputSettings, { plan }: StepContext) {
  if (fixed === undefined || fixed === "-" || append || !writer.checkReplacing) return;
  const sources = plan.steps.filter(({ kind, options }) => kind === "source" && [options.path].flat().includes(fixed));
  const storage = await storageOf(fixed);
  if (sources.length === 0 || (await storage.stat(fixed))?.kind !== "file") return;
  await writer.checkReplacing(
    { name: displayPath(fixed), open: async () => await storage.open(fixed) },
    sources.length,
  );
}

/** Whether it appends to files that are whole after each write. */
function canGrow({ append, path, storage, format }: OutputSettings): boolean {
  return append && !format.needsClosing && !!storage.appendInPlace && !schemeOf(path.fixed ?? path.folder);
}

function inPlaceTransaction({ storage, path }: OutputSettings, options: Omit<InPlaceOptions, "converterOf">) {
  const folder = path.fixed === undefined ? path.folder : undefined;
  return storage.appendInPlace!({ ...options, folder, converterOf: (name) => formatOf(name).assemble! });
}

/** `onTerminal` is the default format there. */
async function settingsOf(
  given: Checked<typeof options>,
  context: StepContext,
  onTerminal: string,
): Promise<OutputSettings> {
  const ending = endingOf(given.path), named = describeName(ending), name = given.format ?? named.format;
  // `--to` may yet name the format when the flow is checked, so this waits for the run.
  if (name === undefined) refuseDefaultFormat(ending, given);
  const path = new PathTemplate(given.path, context.scope),
    lineWidth = path.fixed === "-" ? terminalWidth() : undefined;
  const format = formatOf(name ?? (lineWidth ? onTerminal : "jsonl"));
  if (given.sheet && !format.hasSheets) {
    throw new SoharaError(
      `\`sheet\` is for workbooks, and the output is ${format.title}; end its name in .xlsx, or leave that out`,
    );
  }
  const storage = await storageOf(path.fixed ?? path.folder);
  const inputTypes = async () => await (await import("./input_types.ts")).inputTypes(context, format);
  const columns = given.columns?.map(topLevel), patterns = columns?.some(isPattern) ? columns : undefined;
  const template = given.sheet && compileTemplate(given.sheet, context.scope),
    sheet = template?.constant ?? template?.bind;
  return {
    path,
    patterns,
    storage: context.host.outputStorage?.(storage, context.step.id) ?? storage,
    format,
    writer: await format.writer!({
      ...given,
      columns: patterns ? undefined : given.columns,
      inputTypes,
      lineWidth,
      sheet,
    }),
    compression: format.innerCompression ? named.compression : given.compression ?? named.compression,
    append: given.append,
  };
}

/** Refuses an output that would be of no use until its records end. */
function refuseEndless({ path, storage, format, compression }: OutputSettings, isRolled: boolean, id: string): void {
  const refuse = (problem: string) => new SoharaError(`step "${id}": a server's records never end, ${problem}`);
  if (!storage.appendInPlace) throw refuse("and files in this storage can't grow; write a local file");
  const needsPlainFile = format.assemble && (path.fixed === "-" || compression !== "none");
  if (!format.needsClosing || (isRolled && !needsPlainFile)) return;
  const rename = format.assemble ? `give it a path that ends in .${format.extensions[0]} and ` : "";
  throw refuse(
    `so it could never close ${format.needsClosing}; ${rename}add \`roll: 1h\` for one file after another, or write JSON Lines`,
  );
}

/** The text behind the last `${…}`, which holds the extension. */
function endingOf({ parts }: Template): string {
  const last = parts.at(-1);
  return typeof last === "string" ? last : "";
}
