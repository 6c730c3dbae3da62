/** Whether nothing of the name can be seen. */
export function isBlankName(name: string): boolean {
  return comparable(name) === "";
}

export function findName(names: readonly string[], name: string): string | undefined {
  const wanted = comparable(name);
  return names.find((each) => comparable(each) === wanted);
}

/** Letter case, spacing and characters that show as nothing must not make another person of someone who is excluded. */
function comparable(name: string): string {
  const visible = name.normalize("NFKC").replace(/\p{Default_Ignorable_Code_Point}/gu, "");
  return visible.replace(/[\s\p{Cc}]+/gu, " ").trim().toLowerCase();
}
