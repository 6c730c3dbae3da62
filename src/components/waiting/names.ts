/** Whether the name has no visible character. */
export function isBlankName(name: string): boolean {
  return comparable(name) === "";
}

export function findName(names: readonly string[], name: string): string | undefined {
  const wanted = comparable(name);
  return names.find((each) => comparable(each) === wanted);
}

/**
 * Normalises a name, so that an excluded person can't pass for another through letter case, spacing or invisible
 * characters.
 */
function comparable(name: string): string {
  const visible = name.normalize("NFKC").replace(/\p{Default_Ignorable_Code_Point}/gu, "");
  return visible.replace(/[\s\p{Cc}]+/gu, " ").trim().toLowerCase();
}
