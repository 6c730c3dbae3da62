import { text } from "node:stream/consumers";
import { SMTPServer } from "smtp-server";

/** A mail server on loopback. `refuse` gives the reply code for a recipient that is not to be taken. */
export async function mailServer({ refuse = (_address) => 0, ...options } = {}) {
  const mails = [], error = (responseCode) => responseCode ? Object.assign(new Error("no"), { responseCode }) : null;
  const server = new SMTPServer({
    authOptional: true,
    disableReverseLookup: true,
    disabledCommands: options.key ? [] : ["STARTTLS"],
    onAuth: ({ username, password }, _, done) => done(error(password === "p@ss word" ? 0 : 535), { user: username }),
    onRcptTo: ({ address }, _, done) => done(error(refuse(address))),
    async onData(stream, { id, secure, user, envelope }, done) {
      mails.push({
        connection: id,
        secure,
        user,
        to: envelope.rcptTo.map(({ address }) => address),
        raw: await text(stream),
      });
      done();
    },
    ...options,
  }).on("error", () => {});
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const { port } = server.server.address();
  return { mails, port, [Symbol.asyncDispose]: () => new Promise((resolve) => server.close(resolve)) };
}
