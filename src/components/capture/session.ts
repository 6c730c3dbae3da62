import type { TriggerContext } from "../../contracts/trigger.ts";
import { describeTables } from "../../sql/postgres/replication/catalog.ts";
import { CaptureConnection } from "../../sql/postgres/replication/connection.ts";
import { formatLsn } from "../../sql/postgres/replication/lsn.ts";
import { TypeParsers } from "../../sql/postgres/replication/parsers.ts";
import { describeLacks, describeServer, limitBehind } from "../../sql/postgres/replication/requirements.ts";
import { SlotStream } from "../../sql/postgres/replication/stream.ts";
import { SoharaError } from "../../util/errors.ts";
import { ChangeReader } from "./change_reader.ts";
import { Journal } from "./journal.ts";
import type { CaptureOptions } from "./options.ts";
import { type Capture, checkAndConnect, needsOf, prepareSlot } from "./setup.ts";
import { readSnapshots } from "./snapshot.ts";

/** Where a session says what it is doing. */
export interface Observer {
  /** The slot is there, and the session has got further. */
  report(activity: string): void;
  note(activity: string): void;
}

/** Reads what is left of the snapshots, and then changes, until something fails or the context's signal aborts. */
export async function runSession(
  options: CaptureOptions,
  slot: string,
  context: TriggerContext,
  observer: Observer,
): Promise<never> {
  const { url } = options, { signal } = context;
  await using catalog = await CaptureConnection.open(url, signal);
  const capture: Capture = {
    options,
    context,
    catalog,
    needs: needsOf(options, slot),
    parsers: new TypeParsers(url, signal),
    server: await describeServer(catalog, slot),
    tables: await describeTables(catalog, options.tables, slot),
    journal: await Journal.open(slot, context),
  };
  const { journal } = capture;
  await using replication = await checkAndConnect(capture);
  const explainLack = (error: unknown) => {
    const lack = limitBehind(error, capture.server);
    throw lack ? new SoharaError(describeLacks([lack], catalog.place)) : error;
  };
  observer.note("waiting for the database's open transactions to end");
  await prepareSlot(capture, replication).catch(explainLack);
  journal.onWait = (reason) => reason && observer.report(`held up, as ${reason}`);
  await journal.finishTruncation();
  await readSnapshots(capture, observer).catch(explainLack);
  using stream = await SlotStream.start(replication, slot, journal.position.lsn);
  const reader = new ChangeReader(capture);
  while (true) {
    await reader.read(await stream.take());
    stream.confirm(journal.position.lsn);
    observer.report(`stored up to ${formatLsn(journal.position.lsn)}`);
  }
}
