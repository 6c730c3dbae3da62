import { Parser } from "saxen";

/** An element of a reply. S3's have no attributes that matter. */
export class XmlElement {
  text = "";
  readonly children: XmlElement[] = [];

  constructor(readonly name: string) {}

  all(name: string): XmlElement[] {
    return this.children.filter((child) => child.name === name);
  }

  /** The text of the first child of this name. */
  get(name: string): string | undefined {
    return this.children.find((child) => child.name === name)?.text;
  }
}

/** The root, or `undefined` if this is not a whole document. */
export function parseXml(bytes: Uint8Array): XmlElement | undefined {
  const parser = new Parser(), open = [new XmlElement("")];
  let isWhole = true;
  parser.on("openTag", (name: string) => {
    const element = new XmlElement(name.replace(/^.*:/, ""));
    open.at(-1)!.children.push(element);
    open.push(element);
  });
  parser.on("closeTag", () => void open.pop());
  parser.on("text", (text: string, decode: (text: string) => string) => void (open.at(-1)!.text += decode(text)));
  parser.on("error", () => void (isWhole = false));
  parser.parse(new TextDecoder().decode(bytes).trim());
  return isWhole && open.length === 1 ? open[0].children[0] : undefined;
}

export function escapedXml(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
}
