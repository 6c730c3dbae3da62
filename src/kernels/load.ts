/** Memory is counted in pages of this size. */
export const PAGE_BYTES = 2 ** 16;

/** All that 32-bit addresses reach. */
export const MAX_PAGES = 2 ** 16;

/** Every module is built for a memory of at least this size. Pages cost nothing until they are touched. */
export const INITIAL_PAGES = 256;

/**
 * The memory of all kernels on this thread. It is `shared` so that growing it leaves its arrays attached, and so that
 * another thread can read a result where it lies.
 */
export const memory: WebAssembly.Memory = new WebAssembly.Memory({
  initial: INITIAL_PAGES,
  maximum: MAX_PAGES,
  shared: true,
});

const compilers = new WeakMap<object, () => WebAssembly.Module>();

/**
 * The functions of a built module. A run uses few of the modules, so each is instantiated when a function is first looked
 * up, and its exports then replace the proxy. V8 compiles each function when it is first called, once for all threads.
 */
export function load<Kernels extends object>(base64: string): Kernels {
  const kernels: Kernels = Object.create(
    new Proxy({}, { get: (_, name) => Object.setPrototypeOf(kernels, loadInto(kernels, memory))[name] }),
  );
  let module: WebAssembly.Module | undefined;
  compilers.set(kernels, () => module ??= new WebAssembly.Module(Uint8Array.fromBase64(base64)));
  return kernels;
}

/** The same functions, working on the given memory. */
export function loadInto<Kernels extends object>(kernels: Kernels, memory: WebAssembly.Memory): Kernels {
  return new WebAssembly.Instance(compilers.get(kernels)!(), { env: { memory } }).exports as Kernels;
}
