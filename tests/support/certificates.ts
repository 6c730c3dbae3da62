import { scratch } from "./cli.ts";

/** A folder for `using`, in which `openssl` makes NAME.crt and NAME.key. */
export function certificateFolder() {
  const folder = scratch();
  function openssl(line) {
    const { success, stdout, stderr } = new Deno.Command("openssl", { args: line.split(" "), cwd: folder.cwd })
      .outputSync();
    if (!success) throw new Error(new TextDecoder().decode(stderr));
    return new TextDecoder().decode(stdout);
  }
  const request = (name, subject) =>
    `req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ${name}.key -subj /CN=${subject}`;
  return {
    ...folder,
    openssl,
    selfSigned: (name, subject = name) => openssl(`${request(name, subject)} -x509 -out ${name}.crt`),
    /** Without `extensions`, such as `subjectAltName=IP:127.0.0.1`, OpenSSL before 3.2 makes one of X.509 version 1. */
    issue(name, { by, subject = name, extensions }) {
      folder.write("extensions", extensions ?? "");
      openssl(`${request(name, subject)} -out request`);
      const more = extensions ? " -extfile extensions" : "";
      openssl(`x509 -req -in request -CA ${by}.crt -CAkey ${by}.key -out ${name}.crt${more}`);
    },
  };
}
