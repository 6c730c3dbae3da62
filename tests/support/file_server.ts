// A web server on loopback for files, which can lack features and misbehave.
import { createServer } from "node:http";
import { crc32 } from "node:zlib";

/**
 * `files` are by path. `behaviour` may be changed at any time:
 * - `ranges`, `etag` and `length` are on unless they are false, and `headers` are added to every file.
 * - `most` is the longest range that it gives.
 * - `cutAfter` breaks the connection after so many bytes of a body. As a function it gets the request's number.
 * - `answer(request, number)` may give `[status, headers, body]` in place of the file.
 */
export async function fileServer(files, behaviour = {}) {
  const server = createServer((request, response) => {
    const number = self.requests.push(request) - 1, { ranges = true, etag = true, length = true } = behaviour;
    const own = behaviour.answer?.(request, number), file = files[new URL(request.url, self.url).pathname];
    if (own || file === undefined) return response.writeHead(own?.[0] ?? 404, own?.[1]).end(own?.[2]);
    let body = typeof file === "string" ? new TextEncoder().encode(file) : file, status = 200;
    const headers = { ...etag && { etag: `"${crc32(body)}"` }, ...behaviour.headers };
    const [, first, last] = ranges && /^bytes=(\d+)-(\d*)$/.exec(request.headers.range ?? "") || [];
    if (first >= body.length) return response.writeHead(416, { "content-range": `bytes */${body.length}` }).end();
    if (first) {
      const end = Math.min(
        last ? Number(last) + 1 : Infinity,
        body.length,
        Number(first) + (behaviour.most ?? Infinity),
      );
      headers["content-range"] = `bytes ${first}-${end - 1}/${length ? body.length : "*"}`;
      [body, status] = [body.subarray(first, end), 206];
    }
    response.writeHead(status, { ...headers, ...length && { "content-length": body.length } });
    const cut = typeof behaviour.cutAfter === "function" ? behaviour.cutAfter(number) : behaviour.cutAfter;
    self.sent += Math.min(body.length, cut ?? Infinity);
    if (cut < body.length) response.write(body.subarray(0, cut), () => request.socket.end());
    else response.end(body);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const self = {
    url: `http://127.0.0.1:${server.address().port}`,
    requests: [],
    /** How many bytes of files it has sent. */
    sent: 0,
    files,
    behaviour,
    async [Symbol.asyncDispose]() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
  return self;
}
