// What senders, operators and approvers do to a server, all through its public interfaces.
import { entryOf, MAIN } from "./flow_files.ts";
import { sleep } from "./machine.ts";
import { itemsOf, nameOf } from "./model.ts";
import type { Row } from "./outputs.ts";
import { PARTS } from "./parts/mod.ts";
import { type Action, allParts } from "./scenario.ts";
import { Violation } from "./violation.ts";
import { WATCHER, WATCHERS } from "./watchers.ts";
import type { SentEvent, World } from "./world.ts";

const ADDED = "added";
const LONGEST_PAUSE = 10_000;

export class Operator {
  pokes = 0;
  #saves = 0;
  #isPaused = false;
  #isDisabled = false;
  /** The trigger that was added. It keeps its target, so that its events have one meaning. */
  #added?: { to?: string; entry: string; isThere: boolean };
  /** The stored records that were dealt with. A request may be queued, and a second would then race it. */
  readonly #handled = new Set<string>();

  constructor(readonly world: World) {}

  async perform(action: Exclude<Action, { do: "ask" }>): Promise<unknown> {
    const { cluster, destinations, folder, flow } = this.world;
    switch (action.do) {
      case "send":
        return cluster.inBackground(this.#send(action));
      case "stop":
        return cluster.stop(action.node, action.downFor);
      case "kill":
        return cluster.kill(action.node, action.downFor, action.effects);
      case "add node":
        return cluster.addNode();
      case "remove node":
        return cluster.removeNode();
      case "workers go":
        return this.world.workers.depart(action);
      case "reload":
        return this.world.save(++this.#saves);
      case "disable":
      case "enable":
        return await this.#switchLinks(action.do);
      case "pause":
        return await this.#setPaused(true, action.flow);
      case "resume":
        return await this.#setPaused(false);
      case "add trigger":
        return await this.#addTrigger(action.to);
      case "remove trigger":
        if (!this.#added) return;
        this.#added.isThere = false;
        return await cluster.admin("DELETE", `/triggers/${MAIN}/${ADDED}`);
      case "fail":
        return this.world.parts.some(({ id, type }) => id === action.step && PARTS[type].calls === "database")
          ? destinations.lock(action.step, `${folder}/${action.step}.db`)
          : destinations.fail(action.step, action.fault);
      case "mend":
        return destinations.mend((step) => step === action.step);
      case "trouble broker":
        // A node that has lost its partitions ends its round in vain, and the next owner repeats its calls as after a kill.
        if (action.how === "expiry") cluster.kills.push({ from: Date.now(), until: Date.now() + LONGEST_PAUSE });
        return this.world.broker!.trouble(action.how);
      case "retry":
        return await this.retry(await this.deadLetters());
      case "drop":
        return await this.#drop();
      case "give up":
        return await this.#giveUp();
      case "decide":
        return await this.#decide(action.how);
      case "signal":
        return await this.#signal(await this.list("waiting"));
      case "poke":
        return flow.watchers.includes(action.watcher) && await WATCHERS[action.watcher].poke?.(cluster, ++this.pokes);
    }
  }

  /** Takes back a pause and the disabling of triggers, and brings the broker back. */
  async letGo(): Promise<void> {
    this.world.broker?.trouble("up");
    if (this.#isPaused) await this.#setPaused(false);
    if (this.#isDisabled) await this.#switchLinks("enable");
  }

  /** These triggers keep their place while they are disabled. */
  async #switchLinks(to: "enable" | "disable"): Promise<void> {
    this.#isDisabled = to === "disable";
    for (const { id } of this.world.parts.filter(({ type }) => PARTS[type].link)) {
      await this.world.cluster.admin("POST", `/triggers/after-${id}/from/${to}`);
    }
  }

  async #setPaused(isPaused: boolean, flow = ""): Promise<void> {
    const { cluster, machine } = this.world;
    await cluster.addresses(0);
    const started = Date.now(), { length } = cluster.processes;
    this.#isPaused = isPaused;
    await cluster.admin("POST", `/${isPaused ? "pause" : "resume"}${flow && `?flow=${flow}`}`);
    const time = Date.now() - started;
    if (time > LONGEST_PAUSE * machine.slack && cluster.processes.length === length) {
      throw new Violation("progress", "a pause is slow", `it took ${time} ms`);
    }
  }

  async list(category: "approvals" | "waiting" | "backlog" | "dead-letters"): Promise<Row[]> {
    return (await this.world.cluster.admin("GET", `/${category}?limit=1000`)).body.items ?? [];
  }

  async deadLetters(): Promise<Row[]> {
    // A watcher's are those of the damaged files that it is given.
    const letters = (await this.list("dead-letters")).filter(({ flow }) => flow !== WATCHER);
    for (const { step, record, error } of letters) if (step !== ADDED) this.world.checkFailed(step, record, error);
    return letters;
  }

  async retry(letters: Row[]): Promise<void> {
    // The events of a trigger that was taken out can be retried once it is back.
    if (letters.some(({ step }) => step === ADDED) && !this.#added!.isThere) await this.#addTrigger();
    for (const { id } of this.#unhandled(letters)) await this.world.cluster.admin("POST", `/dead-letters/${id}/retry`);
  }

  /** Approves and wakes all that waits for it, and gives the records that were waiting. */
  async release(): Promise<Row[]> {
    const types = this.world.parts.map(({ type }) => type), waiting = await this.list("waiting");
    const approvals = types.some((type) => type.startsWith("approve")) ? await this.list("approvals") : [];
    await this.#signal(waiting);
    for (const approval of approvals.filter(({ owners }) => owners.length > 0)) {
      if (this.world.decided.rejected.includes(nameOf(approval.step, approval.record))) continue;
      const owners = ["ana", "ben"].filter((owner) => !approval.approvers.includes(owner));
      for (const by of owners) await this.#tell(approval, "approve", by);
    }
    const backlog = types.some((type) => PARTS[type].calls) ? await this.list("backlog") : [];
    return [...waiting, ...approvals, ...backlog];
  }

  *#unhandled(records: Row[]): Generator<Row> {
    for (const record of records) {
      if (this.#handled.has(record.id)) continue;
      this.#handled.add(record.id);
      yield record;
    }
  }

  /** Sends until it gets an answer, or once only if a repeat could not be recognised. */
  async #send({ event: number, size, via, node, hasKey }: Action & { do: "send" }): Promise<void> {
    const { cluster, events } = this.world;
    if (via === ADDED ? !this.#added?.isThere : via === "worker" && !this.world.workers.isBound) via = "hook";
    const entry = via === ADDED ? this.#added!.entry : undefined;
    const event: SentEvent = { items: itemsOf(number, size), entry, isAccepted: false };
    const key = `event-${events.push(event)}`, body = event.items.map((item) => JSON.stringify(item)).join("\n");
    if (via === "worker") return await this.#submit(event, key);
    const headers = { "content-type": "application/x-ndjson", ...hasKey && { "idempotency-key": key } };
    for (;; await sleep(300)) {
      const { web, admin } = await cluster.addresses(node);
      const url = via === "manual" ? `${admin}/admin/triggers/${MAIN}/manual/fire` : `${web}/${via}`;
      event.isAccepted ||= "maybe";
      const reply = await cluster.request(url, "POST", body, headers), status = reply?.status ?? 0;
      this.world.note(`event ${number} to ${via}: ${reply ? `${status} ${JSON.stringify(reply.body)}` : "no answer"}`);
      if (status === 0 || status === 503) {
        if (hasKey) continue;
        return;
      }
      if (status === 404 && via === ADDED) return;
      if (!this.#answers(via).includes(status)) {
        throw new Violation("status", `a sender gets ${status}`, `event ${number}: ${JSON.stringify(reply!.body)}`);
      }
      return void Object.assign(event, { isAccepted: true, id: reply!.body?.id });
    }
  }

  /** Has a worker submit the event under one key until it is acknowledged, by whichever has the trigger by then. */
  async #submit(event: SentEvent, key: string): Promise<void> {
    for (event.isAccepted = "maybe";; await sleep(300)) {
      const answer = await this.world.workers.submit(event.items, key);
      if (answer) this.world.note(`${key} by a worker: ${JSON.stringify(answer)}`);
      if (answer?.type === "ok") return void Object.assign(event, { isAccepted: true, id: answer.event });
      if (answer?.retry === false) throw new Violation("status", "a worker's event is refused", answer.message!);
    }
  }

  /** The statuses with which an event is acknowledged. */
  #answers(via: string): number[] {
    const { parts } = this.world.flow, index = parts.findIndex(({ type }) => type === "respond");
    if (index < 0 || via === "manual") return [202];
    // Only what happens before the reply may turn it into an error. A failure elsewhere is told if no reply comes.
    const before = parts.slice(0, index).map(({ type }) => PARTS[type]);
    const mayNotReply = before.some(({ gathers, keeps, isUnique }) => gathers || keeps || isUnique);
    const mayFail = (mayNotReply ? allParts(parts).map(({ type }) => PARTS[type]) : before).some(({ calls }) => calls);
    return [201, 202, 204, 504, ...mayFail ? [500] : []];
  }

  async #addTrigger(target?: string): Promise<void> {
    const { flow, site, cluster } = this.world, part = flow.parts.find(({ id }) => id === target);
    const { to, entry } = this.#added ?? { to: part && entryOf(part, site), entry: (part ?? flow.parts[0]).id };
    const { status, body } = await cluster.admin("POST", "/triggers", { flow: MAIN, id: ADDED, type: "http", to });
    if (status === 201) this.#added = { to, entry, isThere: true };
    // A flow with edges may ask where the trigger leads.
    else if (to) throw new Violation("status", "a trigger is refused", body.error);
  }

  async #drop(): Promise<void> {
    const [letter] = this.#unhandled((await this.deadLetters()).filter(({ step }) => step !== ADDED));
    if (!letter) return;
    this.world.decided.dropped.push(nameOf(letter.step, letter.record));
    await this.world.cluster.admin("DELETE", `/dead-letters/${letter.id}`);
  }

  async #giveUp(): Promise<void> {
    const [stuck] = await this.list("backlog");
    if (!stuck) return;
    this.world.givenUp.push(nameOf(stuck.step, stuck.record));
    await this.world.cluster.admin("POST", `/backlog/${stuck.id}/fail`);
  }

  async #signal(waiting: Row[]): Promise<void> {
    for (const { flow, key } of this.#unhandled(waiting.filter(({ signal }) => signal === "go"))) {
      await this.world.cluster.admin("POST", `/signals/go?flow=${flow}`, { key });
    }
  }

  async #decide(how: (Action & { do: "decide" })["how"]): Promise<void> {
    const { decided, parts } = this.world;
    const isOurs = ({ step }: Row) => parts.some(({ id, type }) => id === step && type === "approve");
    const [seen] = this.#unhandled((await this.list("approvals")).filter(isOurs));
    if (!seen) return;
    const name = nameOf(seen.step, seen.record);
    if (how === "reject") {
      decided.rejected.push(name);
      await this.#tell(seen, "reject", "cy");
    } else if (how === "edit") {
      const n = seen.record.n + 1000;
      decided.edits.set(name, n);
      await this.#tell(seen, "approve", "ana", { n });
      if (await this.#tell(seen, "approve", "ben") === 200) {
        throw new Violation("results", "an approval counts for what its owner never saw", `${name} was edited to ${n}`);
      }
    } else {
      for (const by of ["ana", "ben"]) await this.#tell(seen, "approve", by);
      if (how !== "approve" && await this.#tell(seen, "reject", "cy") < 300) decided.rejected.push(name);
    }
  }

  /** Decides on the approval as it was `seen`, and gives the status of the answer. */
  async #tell(seen: Row, verdict: string, by: string, edits?: object): Promise<number> {
    const body = { by, edits, version: seen.version };
    return (await this.world.cluster.admin("POST", `/approvals/${seen.id}/${verdict}`, body)).status;
  }
}
