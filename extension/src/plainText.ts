/** Keeps VS Code from reading `$(icon)` or `[label](link)` in a name or a path. */
export function plainText(text: string): string {
  return text.replace(/([$\]])\(/g, "$1\u200b(");
}
