// Apache Kafka in KRaft mode, from the jars of Maven Central. `deno task kafka:fetch` puts them into the cache folder.
import { existsSync } from "node:fs";
import { certificateFolder } from "./certificates.ts";
import { freePort } from "./ports.ts";
import { run, testsNeeding } from "./programs.ts";
import { SpawnedServer } from "./spawned_server.ts";

const VERSION = "4.1.0";
const JARS = `${Deno.env.get("XDG_CACHE_HOME") ?? `${Deno.env.get("HOME")}/.cache`}/sohara-tests/kafka-${VERSION}`;
const CLUSTER_ID = "c29oYXJhLXRlc3RzLTAwMQ";
export const USER = "sohara";
export const PASSWORD = "hunter2-s3cret";

const isOnPath = (program) => Deno.env.get("PATH").split(":").some((folder) => existsSync(`${folder}/${program}`));
export const hasKafka = existsSync(JARS) && isOnPath("java") && isOnPath("kcat");
export const kafkaTest = testsNeeding("Kafka (java, kcat and `deno task kafka:fetch`)", hasKafka);

function fetchJars() {
  if (existsSync(JARS)) return;
  const folder = `${JARS}.${Deno.pid}`;
  const dependency = (group, name, version) =>
    `<dependency><groupId>${group}</groupId><artifactId>${name}</artifactId><version>${version}</version></dependency>`;
  Deno.mkdirSync(folder, { recursive: true });
  Deno.writeTextFileSync(
    `${folder}/pom.xml`,
    `<project>
      <modelVersion>4.0.0</modelVersion><groupId>sohara</groupId><artifactId>tests</artifactId><version>1</version>
      <dependencies>
        ${dependency("org.apache.kafka", "kafka_2.13", VERSION)}
        ${dependency("org.slf4j", "slf4j-simple", "1.7.36")}
      </dependencies>
    </project>`,
  );
  run("mvn", ["-q", "-B", "dependency:copy-dependencies", "-DoutputDirectory=."], { cwd: folder });
  Deno.renameSync(folder, JARS);
}

/** A JVM that starts quickly and stays small, at the cost of its top speed. */
const LIGHT_JVM = ["-Xmx384m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xverify:none"];

const SETTINGS = {
  "controller.listener.names": "CONTROLLER",
  "inter.broker.listener.name": "PLAINTEXT",
  "log.dirs": "data",
  "auto.create.topics.enable": false,
  "group.initial.rebalance.delay.ms": 0,
  "group.min.session.timeout.ms": 500,
  "offsets.topic.num.partitions": 1,
  "offsets.topic.replication.factor": 1,
  "transaction.state.log.num.partitions": 1,
  "transaction.state.log.replication.factor": 1,
  "transaction.state.log.min.isr": 1,
  // A broker that was killed may register again only when its session has ended.
  "broker.session.timeout.ms": 3000,
  "broker.heartbeat.interval.ms": 300,
  "controller.quorum.election.timeout.ms": 100,
  "log.initial.task.delay.ms": 0,
  "log.cleaner.backoff.ms": 200,
  "log.cleaner.dedupe.buffer.size": 4 << 20,
  "log.index.size.max.bytes": 1 << 20,
  "num.network.threads": 1,
  "num.io.threads": 2,
  "background.threads": 2,
};

function securitySettings(certificates) {
  const login = (module, options = "") => `org.apache.kafka.common.security.${module}LoginModule required ${options};`;
  return {
    "ssl.keystore.type": "PEM",
    "ssl.keystore.location": `${certificates}/server.pem`,
    "ssl.truststore.type": "PEM",
    "ssl.truststore.location": `${certificates}/ca.crt`,
    "listener.name.mutual.ssl.client.auth": "required",
    "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
    "listener.name.sasl.plain.sasl.jaas.config": login("plain.Plain", `user_${USER}="${PASSWORD}"`),
    "listener.name.sasl.scram-sha-256.sasl.jaas.config": login("scram.Scram"),
    "listener.name.sasl.scram-sha-512.sasl.jaas.config": login("scram.Scram"),
    // It takes any unsigned JWT that has a `sub` and has not expired.
    "listener.name.sasl.oauthbearer.sasl.jaas.config": login(
      "oauthbearer.OAuthBearer",
      'unsecuredLoginStringClaim_sub="broker"',
    ),
  };
}

/** One broker on loopback. `start` after `kill` brings it back on the same ports with the same data. */
class KafkaServer extends SpawnedServer {
  /** A folder with `ca.crt`, and `client.crt` and `client.key`. The server's certificate is for 127.0.0.1 alone. */
  folder = certificateFolder();
  /** `host:port` by listener: PLAINTEXT, and with `isSecure` TLS, MUTUAL (asks for a certificate) and SASL (on TLS). */
  addresses = {};
  #jvm;

  constructor({ isSecure = false, settings = {}, jvm = LIGHT_JVM, joining, id = 1 }) {
    super();
    if (!hasKafka) {
      throw new Error("Kafka is not installed. Install java, maven and kcat, and run `deno task kafka:fetch`");
    }
    this.#jvm = [...jvm, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", `${JARS}/*`];
    const protocols = { PLAINTEXT: "PLAINTEXT", ...isSecure && { TLS: "SSL", MUTUAL: "SSL", SASL: "SASL_SSL" } };
    for (const name in protocols) this.addresses[name] = `127.0.0.1:${freePort()}`;
    this.brokers = this.addresses.PLAINTEXT;
    this.controller = joining?.controller ?? `127.0.0.1:${freePort()}`;
    if (isSecure) this.#issueCertificates();
    const listed = (entries, between) => Object.entries(entries).map((entry) => entry.join(between));
    const all = {
      ...SETTINGS,
      ...isSecure && securitySettings(this.folder.cwd),
      "node.id": id,
      "process.roles": joining ? "broker" : "broker,controller",
      "controller.quorum.voters": `1@${this.controller}`,
      "listeners": listed({ ...this.addresses, ...!joining && { CONTROLLER: this.controller } }, "://"),
      "listener.security.protocol.map": listed({ ...protocols, CONTROLLER: "PLAINTEXT" }, ":"),
      ...settings,
    };
    this.folder.write("server.properties", listed(all, "=").join("\n"));
  }

  #issueCertificates() {
    const { folder } = this;
    folder.selfSigned("ca");
    folder.issue("server", { by: "ca", extensions: "subjectAltName=IP:127.0.0.1" });
    folder.issue("client", { by: "ca", extensions: "extendedKeyUsage=clientAuth" });
    folder.write("server.pem", folder.read("server.key") + folder.read("server.crt"));
  }

  format() {
    const users = [256, 512].flatMap((bits) => ["-S", `SCRAM-SHA-${bits}=[name=${USER},password=${PASSWORD}]`]);
    const args = ["kafka.tools.StorageTool", "format", "-t", CLUSTER_ID, "-c", "server.properties"];
    run("java", [...this.#jvm, ...args, ...this.addresses.SASL ? users : []], { cwd: this.folder.cwd });
    return this;
  }

  start() {
    const logging = "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info";
    const args = [logging, ...this.#jvm, "kafka.Kafka", "server.properties"];
    return this.spawn("java", { args, cwd: this.folder.cwd, logsTo: "stderr", ready: "Kafka Server started" });
  }

  async [Symbol.asyncDispose]() {
    await this.kill();
    this.folder[Symbol.dispose]();
  }
}

/**
 * `await using server = await startKafka()`, then connect to `server.brokers`. A start takes a few seconds of a
 * core. With `joining`, another server, and an `id` from 2 on, it is one more broker of that cluster.
 */
export function startKafka(options = {}) {
  return new KafkaServer(options).format().start();
}

/** Gives a function that starts one server for all the tests of a file, when the first asks for it. */
export function ownKafka(options) {
  let started;
  return () =>
    started ??= startKafka(options).then((server) => {
      addEventListener("unload", () => {
        server.signal("SIGKILL");
        server.folder[Symbol.dispose]();
      });
      return server;
    });
}

const shared = ownKafka();

/** For tests that leave the server running. `TEST_KAFKA` may name one to use, such as that of `deno task kafka`. */
export function sharedKafka() {
  const brokers = Deno.env.get("TEST_KAFKA");
  return brokers ? Promise.resolve({ brokers }) : shared();
}

if (import.meta.main) {
  if (Deno.args[0] === "fetch") fetchJars();
  else {
    await using server = await startKafka({ isSecure: true });
    console.log(`TEST_KAFKA=${server.brokers}`, server.addresses, server.folder.cwd);
    await new Promise((resolve) => ["SIGINT", "SIGTERM"].forEach((name) => Deno.addSignalListener(name, resolve)));
  }
}
