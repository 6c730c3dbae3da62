/** Runs `test` with the path of a data folder that does not exist yet. */
export async function inFolder(test) {
  const parent = await Deno.makeTempDir({ prefix: "sohara-store-" });
  await test(`${parent}/data`).finally(() => Deno.remove(parent, { recursive: true }));
}

/** The distinct first parts of the Deno KV keys in a store. */
export async function cellKinds(folder) {
  using kv = await Deno.openKv(`${folder}/store.db`);
  return [...new Set(await Array.fromAsync(kv.list({ prefix: [] }), ({ key }) => key[0]))];
}
