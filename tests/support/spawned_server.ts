/** A server of the tests' own, which says in its log when it is ready. It can be started again after `kill`. */
export class SpawnedServer {
  /** The end of what it has printed since its start. */
  log = "";
  #child;
  #exited;

  get pid() {
    return this.#child.pid;
  }

  /** It resolves once `logsTo`, which is "stdout" or "stderr", has had the text `ready`. */
  async spawn(program, { logsTo, ready, ...options }) {
    this.log = "";
    this.#child = new Deno.Command(program, { stdout: "null", stderr: "null", [logsTo]: "piped", ...options }).spawn();
    const started = Promise.withResolvers();
    this.#exited = (async () => {
      for await (const text of this.#child[logsTo].pipeThrough(new TextDecoderStream())) {
        if ((this.log = this.log.slice(-100_000) + text).includes(ready)) started.resolve();
      }
      await this.#child.status;
      this.#child = undefined;
      started.reject(new Error(`${program} did not start:\n${this.log}`));
    })();
    await started.promise;
    return this;
  }

  signal(name) {
    this.#child?.kill(name);
  }

  async kill() {
    this.signal("SIGKILL");
    await this.#exited;
  }
}
