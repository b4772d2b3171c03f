/** Light or dark. It is the reader's own choice, so it is no part of a link. */
const KEY = "anyshape-theme";
const { dataset } = document.documentElement;

export function restoreTheme(): void {
  try {
    dataset.theme = localStorage.getItem(KEY) ?? "";
  } catch {
    // Where storage is forbidden, the system's theme holds.
  }
}

export function toggleTheme(): void {
  const isDark = dataset.theme
    ? dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
  localStorage.setItem(KEY, dataset.theme);
}
