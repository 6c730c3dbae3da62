// The machine on which the simulator's scenarios are played with real processes, sockets and time.
import { SMTPServer } from "smtp-server";
import { type Machine, type Process, sleep } from "../../tests/simulation/machine.ts";
import { spawnSohara } from "../../tests/support/cli.ts";
import { freePort } from "../../tests/support/ports.ts";

/** About how long a busy server takes from one write or call to the next. */
const MILLISECONDS_PER_EFFECT = 2;

class RealProcess implements Process {
  readonly stdout: string[] = [];
  readonly stderr: string[] = [];
  readonly exited: Promise<number | "killed">;
  killedAt?: number;

  constructor(readonly child: Deno.ChildProcess) {
    const reading = [keepLines(child.stdout, this.stdout), keepLines(child.stderr, this.stderr), child.stdin.close()];
    this.exited = Promise.all([child.status, ...reading]).then(([{ code, signal }]) => signal ? "killed" : code);
  }

  terminate(): void {
    this.#signal("SIGTERM");
  }

  kill(effects: number): void {
    const timer = setTimeout(() => {
      this.killedAt ??= Date.now();
      this.#signal("SIGKILL");
    }, effects * MILLISECONDS_PER_EFFECT);
    this.exited.then(() => clearTimeout(timer));
  }

  #signal(signal: Deno.Signal): void {
    try {
      this.child.kill(signal);
    } catch {
      // It has ended.
    }
  }
}

async function keepLines(stream: ReadableStream<BufferSource>, lines: string[]): Promise<void> {
  let rest = "";
  for await (const text of stream.pipeThrough(new TextDecoderStream())) {
    const parts = (rest + text).split("\n");
    rest = parts.pop()!;
    lines.push(...parts);
  }
}

export const realMachine: Machine = {
  slack: 4,
  spawn: (args, env) => new RealProcess(spawnSohara(args, { env })),
  freePort,
  idle: sleep,

  connect(url, headers) {
    const socket = new WebSocket(url, { headers });
    return new Promise((resolve) =>
      [socket.onopen, socket.onerror] = [() => resolve(socket), () => resolve(undefined)]
    );
  },

  async serveMail(receive) {
    const hangUps = new Map<string, AbortController>(), port = freePort();
    const server = new SMTPServer({
      disabledCommands: ["AUTH", "STARTTLS"],
      disableReverseLookup: true,
      closeTimeout: 1,
      onClose: ({ id }: { id: string }) => hangUps.get(id)?.abort(),
      async onData(stream: AsyncIterable<unknown>, { id }: { id: string }, answer: (error?: Error) => void) {
        const { signal } = hangUps.getOrInsert(id, new AbortController());
        const text = await Array.fromAsync(stream).then((parts) => parts.join(""), () => undefined);
        if (text === undefined) return answer(new Error("the sender was killed before the mail was whole"));
        const [subject, messageId] = ["Subject", "Message-ID"].map((name) =>
          RegExp(`^${name}:\\s+(.*)`, "m").exec(text)![1]
        );
        const responseCode = await receive({ subject, messageId, signal });
        answer(responseCode === 250 ? undefined : Object.assign(new Error("refused"), { responseCode }));
      },
    });
    // A sender that is killed resets its connection.
    server.on("error", () => {});
    await new Promise<void>((resolve) => server.listen(port, "127.0.0.1", resolve));
    return {
      url: `smtp://127.0.0.1:${port}`,
      [Symbol.asyncDispose]: () => new Promise<void>((resolve) => server.close(resolve)),
    };
  },
};
