import { DEFAULT_BATCH, DEFAULT_CONCURRENCY, MAX_BATCH, MAX_CONCURRENCY } from "../../protocol/mod.ts";
import { SoharaError } from "../../util/errors.ts";
import type { MessageHandler, WorkerConnection } from "../workers/connection.ts";
import type { ReceivedMessage } from "../workers/message.ts";
import { compileWorkerSchema, type WorkerSchema } from "../workers/schemas.ts";
import type { FunctionRegistry } from "./registry.ts";

const MOST_FUNCTIONS = 1000;

/** The messages with which workers offer and withdraw functions. */
export function functionHandlers(functions: FunctionRegistry): Record<string, MessageHandler> {
  const watched = new WeakSet<WorkerConnection>();
  return {
    register_function(message, connection) {
      if (!watched.has(connection)) {
        watched.add(connection);
        connection.signal.addEventListener("abort", () => {
          for (const name of connection.functions) functions.withdraw(name, connection);
        });
      }
      return connection.registering.run(() => register(functions, message, connection));
    },
    unregister_function: (message, connection) =>
      connection.registering.run(() => functions.withdraw(message.name("name"), connection)),
  };
}

async function register(
  functions: FunctionRegistry,
  message: ReceivedMessage,
  connection: WorkerConnection,
): Promise<void> {
  const name = message.name("name"), description = message.optional.text("description");
  const batch = countIn(message, "batch", MAX_BATCH) ?? DEFAULT_BATCH;
  const concurrency = countIn(message, "concurrency", MAX_CONCURRENCY) ?? DEFAULT_CONCURRENCY;
  const prefetch = message.optional.flag("prefetch");
  if (functions.isDeclared(name)) {
    throw new SoharaError(`sohara.yaml declares "${name}" as an HTTP function; choose another name`);
  }
  if (connection.functions.size >= MOST_FUNCTIONS && !connection.functions.has(name)) {
    throw new SoharaError(`a connection may offer at most ${MOST_FUNCTIONS} functions`);
  }
  const input = await schemaIn(message, "input", name), output = await schemaIn(message, "output", name);
  if (!connection.signal.aborted) {
    functions.offer(name, { connection, description, input, output, batch, concurrency, prefetch });
  }
}

function countIn(message: ReceivedMessage, field: string, most: number): number | undefined {
  const count = message.optional.integer(field);
  if (count === undefined || (count >= 1 && count <= most)) return count;
  throw new SoharaError(`"${field}" must be from 1 to ${most}, not ${count}`);
}

async function schemaIn(message: ReceivedMessage, field: string, name: string): Promise<WorkerSchema | undefined> {
  const schema = message.optional.schema(field);
  return schema === undefined ? undefined : await compileWorkerSchema(schema, `the ${field} schema of "${name}"`);
}
