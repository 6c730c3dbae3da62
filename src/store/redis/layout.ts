// What a store keeps in Redis. Every key begins with the store's name and a colon.
//
//   head         A hash: the `format`, the `version` of the last commit, and the `epoch` in which that was made.
//   entries      A hash from each entry's id to its row, as keys.ts and entries.ts define them.
//   index        A sorted set of those ids, all of score 0, for listing. It also holds "".
//   bounds       A hash from each log's id to "START END". It also has the field "-".
//   log:ID       A stream of the log's segments, as logs.ts packs them. Each is the field `s` of the item "END-0", where
//                END is the offset after its last entry. A log with no entries has no stream.
//   epochs       A sorted set of the epochs that are over, each scored by the last version made in it.
//   session:ID   Exists, with an expiry, while a lease's holder is alive.
//   writer:ID    The number of a handle's first commit on a new connection, for an hour. Earlier ones are then void.
//
// Redis deletes a key with its last member. With their extra ones `index` and `bounds` stay, so their loss shows.
//
// Channels belong to no database, so their names also have its number: `NAME:DB:log:ID` carries a log's new end, and
// `NAME:DB:broadcast:TOPIC` the packets of server_broadcast.ts.

export class Layout {
  /** The first `KEYS` of every script. No key `probe` outlasts a script. */
  readonly keys: string[];
  /** These two are followed by a log's id. */
  readonly logKeys: string;
  readonly logChannels: string;
  readonly broadcastChannels: string;

  constructor(readonly name: string, database: number) {
    this.keys = ["head", "entries", "index", "bounds", "epochs", "probe"].map((key) => `${name}:${key}`);
    this.logKeys = `${name}:log:`;
    this.logChannels = `${name}:${database}:log:`;
    this.broadcastChannels = `${name}:${database}:broadcast:`;
  }

  session(id: string): string {
    return `${this.name}:session:${id}`;
  }

  writer(id: string): string {
    return `${this.name}:writer:${id}`;
  }
}
