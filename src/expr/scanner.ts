import { ExpressionError } from "./syntax.ts";

export const NAME = /[\p{ID_Start}_]\p{ID_Continue}*/uy;
const SPACE = /\s*/y;
const TOKEN = /\w+|<>|[=!]==|[=!]~|[<>=!]=|=[<>]|->|::|\*\*|&&|\|\||\?\?|./suy;

/** What to say to the habits of other languages, by the token in lower case. */
const HINTS = new Map(Object.entries({
  "=": 'Write "==" to compare',
  "===": 'Write "=="',
  "!==": 'Write "!="',
  "<>": 'Write "!="',
  "=>": 'Write ">=" to compare. An arrow has one name and is an argument, as in map(items, i => i.qty)',
  "->": "Write an arrow as i => i.qty, and a nested field as user.city",
  "::": "Convert with int(), float(), decimal(), str() or date()",
  "**": "Write pow(x, y)",
  "^": "Write pow(x, y)",
  "=<": 'Write "<="',
  "=~": 'Write "matches"',
  "!~": 'Write "not (text matches pattern)"',
  "&": 'Write "and", or "+" to join texts',
  "|": 'Write "or"',
  "`": 'Put text in "quotes", and write a name with spaces as $["unit price"]',
  "“": 'Use straight quotes: "',
  "‘": "Use straight quotes: '",
  "/": 'Put a pattern or a path in "quotes"',
  ",": 'A number has a point and no separators, as in 1234.5, and a list is written "[a, b]"',
  and: 'Write "and" in lower case, between two conditions',
  or: 'Write "or" in lower case, between two conditions',
  not: 'Write "not" in lower case, before a condition or before "in"',
  in: 'Write "in" in lower case',
  is: 'Write "== null" or "!= null"',
  like: 'Write "matches" with a regular expression, or use contains()',
  between: 'Write "x >= low and x <= high"',
  contains: 'Write "contains(text, part)"',
  for: "Write map(items, i => i.qty)",
  if: 'Write "condition ? a : b"',
  then: 'Write "condition ? a : b"',
}));

/** A position in the text of an expression. It always rests on something other than white space. */
export class Scanner {
  at = 0;

  constructor(readonly source: string, start: number) {
    this.moveTo(start);
  }

  get isAtEnd(): boolean {
    return this.at >= this.source.length;
  }

  moveTo(offset: number): void {
    SPACE.lastIndex = offset;
    this.at = SPACE.test(this.source) ? SPACE.lastIndex : offset;
  }

  /** What a sticky pattern matches here. */
  peek(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.at;
    return pattern.exec(this.source)?.[0];
  }

  /** The name, operator or single character that stands here. */
  token(): string {
    return this.peek(NAME) ?? this.peek(TOKEN) ?? "";
  }

  match(pattern: RegExp): string | undefined {
    const text = this.peek(pattern);
    if (text !== undefined) this.moveTo(this.at + text.length);
    return text;
  }

  /** Passes over the next token if it is one of these. */
  take<const T extends string>(...tokens: T[]): T | undefined {
    const token = this.token() as T;
    if (!tokens.includes(token)) return undefined;
    this.moveTo(this.at + token.length);
    return token;
  }

  expect(token: string): void {
    if (!this.take(token)) throw this.unexpected(`"${token}"`);
  }

  /** `hint` is given unless the token itself calls for a better one. */
  unexpected(wanted: string, hint?: string): ExpressionError {
    if (this.isAtEnd) return new ExpressionError(`the expression ends where ${wanted} should be`, this.at);
    const token = this.token();
    const fix = HINTS.get(token.toLowerCase()) ?? hint ?? this.#nameWithSpace(token);
    const found = `found ${JSON.stringify(token.slice(0, 40))} where ${wanted} should be`;
    return new ExpressionError(fix ? `${found}. ${fix}` : found, this.at);
  }

  #nameWithSpace(token: string): string | undefined {
    const before = /^\p{L}/u.test(token) && /(?<![\w.$])\p{L}[\p{L}\d_]* $/u.exec(this.source.slice(0, this.at))?.[0];
    return before ? `For a field with a space in its name, write $[${JSON.stringify(before + token)}]` : undefined;
  }
}
