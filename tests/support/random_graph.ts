// Random graphs, each with a model of what its sinks must get. The model knows nothing of batches, columns or threads.

/**
 * Every record has the numbers `id`, `a` and `b` and the text `t`. A stream is the output of one step: its records
 * according to the model, and whether their order is defined, which it is not where paths have met.
 */
export class RandomGraph {
  steps = [];
  edges = [];
  /** The stream that each sink gets, by its id. */
  expected = new Map();

  /** `choices` are the random numbers that decide the graph. */
  constructor(records, choices) {
    this.choices = [...choices];
    const streams = [{ id: "in", records, isOrdered: true }];
    while (this.choices.length > 0) {
      const input = this.#pick([...streams, streams.at(-1), streams.at(-1)]), other = this.#pick(streams);
      const grow = this.#pick(Object.values(this.#growths));
      streams.push(...grow(input, other));
    }
    for (const stream of streams) if (!this.edges.some(({ from }) => from === stream.id)) this.#addSink(stream);
  }

  #addSink(stream) {
    this.expected.set(this.#add({ kind: "sink", type: "file" }, stream), stream);
  }

  #pick(items) {
    return items[(this.choices.pop() ?? 0) % items.length];
  }

  #add(step, ...inputs) {
    const id = `s${this.steps.length}`;
    this.steps.push({ id, ...step });
    for (const input of inputs) this.edges.push({ from: input.id, to: id, when: input.when });
    return id;
  }

  #step(step, input, records, isOrdered = input.isOrdered) {
    return { id: this.#add(step, input), records, isOrdered };
  }

  #condition() {
    const n = this.#pick([0, 1, 2, 3]);
    return this.#pick([
      [`a > ${n}`, ({ a }) => a > n],
      [`(id + b) % 4 != ${n}`, ({ id, b }) => (id + b) % 4 !== n],
      [`t != "t${n}" and b >= 1`, ({ t, b }) => t !== `t${n}` && b >= 1],
    ]);
  }

  #edit(field) {
    const [expression, compute] = this.#pick([
      ["(a + b) % 5", ({ a, b }) => (a + b) % 5],
      ["id % 3", ({ id }) => id % 3],
      ["len(t) + a", ({ t, a }) => t.length + a],
    ]);
    return [{ type: "map", expr: { [field]: expression } }, (record) => ({ ...record, [field]: compute(record) })];
  }

  /** A stream in a defined order. */
  #ordered(input) {
    if (input.isOrdered) return input;
    const order = (x, y) => x.id - y.id || x.a - y.a || x.b - y.b || byText(x.t, y.t);
    return this.#step({ type: "sort", by: ["id", "a", "b", "t"] }, input, input.records.toSorted(order), true);
  }

  /** Each adds steps behind `input`, and gives the new streams. */
  #growths = {
    filter: (input) => {
      const [where, test] = this.#condition();
      return [this.#step({ type: "filter", where }, input, input.records.filter(test))];
    },
    map: (input) => {
      const [step, edit] = this.#edit(this.#pick(["a", "b"]));
      return [this.#step(step, input, input.records.map(edit))];
    },
    conditions: (input) => {
      const [onEdge, edgeTest] = this.#condition(), [when, test] = this.#condition(), [step, edit] = this.#edit("a");
      return [
        this.#step(
          { ...step, when },
          { ...input, when: onEdge },
          input.records.filter(edgeTest).filter(test).map(edit),
        ),
      ];
    },
    fanIn: (input, other) => {
      if (input === other) return [];
      const id = this.#add({ type: "filter", where: "true" }, input, other);
      return [{ id, records: [...input.records, ...other.records], isOrdered: false }];
    },
    switch: (input) => {
      const [when, test] = this.#condition();
      const [to, otherwise] = [0, 1].map(() => this.#add({ type: "filter", where: "true" }));
      this.#add({ type: "switch", cases: [{ when, to }], default: otherwise }, input);
      return [
        { ...input, id: to, records: input.records.filter(test) },
        { ...input, id: otherwise, records: input.records.filter((record) => !test(record)) },
      ];
    },
    foreach: (input) => {
      const records = input.records.flatMap((record) => [record.a, 2].map((b) => ({ ...record, b })));
      return [this.#step({ type: "foreach", over: "[a, 2]", as: "b" }, input, records)];
    },
    failing: (input) => {
      const handler = this.#add({ type: "map", expr: { $: "record" } });
      const passed = input.records.filter(({ b }) => b % 3 !== 0).map((record) => ({
        ...record,
        a: 6 / (record.b % 3),
      }));
      const step = this.#step({ type: "map", expr: { a: "6 / (b % 3)" }, errors_to: handler }, input, passed);
      // Failures alone are no reason to read on, so without this sink a limit would cut them short too.
      this.#addSink(step);
      return [{ ...input, id: handler, records: input.records.filter(({ b }) => b % 3 === 0) }, step];
    },
    diamond: (input) => {
      const [where, test] = this.#condition(), [setA, editA] = this.#edit("a"), [setB, editB] = this.#edit("b");
      const detour = this.#pick([{ type: "filter", where: "true" }, { type: "sort", by: "-a" }, {
        type: "throttle",
        rate: "99999999/s",
      }]);
      const slow = this.#step(setA, this.#step(detour, this.#step({ type: "filter", where }, input)));
      const id = this.#add({ kind: "control", type: "join" }, slow, this.#step(setB, input));
      const records = input.records.filter(test).map((record) => ({ ...editA(record), b: editB(record).b }));
      return [{ id, records, isOrdered: input.isOrdered && detour.type !== "sort" }];
    },
    dedup: (given) => {
      const input = this.#ordered(given), seen = new Set();
      const records = input.records.filter(({ a, t }) => seen.size < seen.add(`${a} ${t}`).size);
      return [this.#step({ type: "dedup", keys: ["a", "t"] }, input, records)];
    },
    aggregate: (input) => {
      const groups = Map.groupBy(input.records, ({ t }) => t);
      const records = Array.from(groups, ([t, members]) => ({
        t,
        id: members.length,
        a: members.reduce((sum, { a }) => sum + a, 0),
        b: members.reduce((most, { b }) => Math.max(most, b), 0),
      }));
      return [
        this.#step({ type: "aggregate", group_by: "t", reduce: { id: "count", a: "sum", b: "max" } }, input, records),
      ];
    },
    sort: (input) => {
      const records = input.records.toSorted((x, y) => byText(x.t, y.t) || y.a - x.a);
      return [this.#step({ type: "sort", by: ["t", "-a"] }, input, records)];
    },
    limit: (given) => {
      const input = this.#ordered(given), count = this.#pick([1, 3, 20, 50_000]);
      return [this.#step({ type: "limit", count }, input, input.records.slice(0, count))];
    },
    loop: (input) => {
      const step = this.#add({ type: "map", expr: { a: "a + 2", b: "b + 1" } });
      const finish = (record) => record.a < 5 ? finish({ ...record, a: record.a + 2, b: record.b + 1 }) : record;
      return [this.#step({ type: "loop", while: "a < 5", step }, input, input.records.map(finish))];
    },
    lookup: (input, other) => {
      const most = new Map();
      for (const { t, a } of other.records) most.set(t, Math.max(most.get(t) ?? 0, a));
      const table = this.#add({ type: "aggregate", group_by: "t", reduce: { most: "max(a)" } }, other);
      const joined = this.#step({ kind: "transform", type: "join", with: table, on: "t", how: "inner" }, input);
      const records = input.records.filter(({ t }) => most.has(t)).map((record) => ({
        ...record,
        b: most.get(record.t),
      }));
      return [this.#step({ type: "map", expr: { b: "most" }, drop: ["most"] }, joined, records, input.isOrdered)];
    },
  };
}

function byText(x, y) {
  return Number(x > y) - Number(x < y);
}
