// Light or dark: as the system has it, until the reader chooses.
import { changed } from "./run";

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
let chosen: string | null = null;

export const theme = (): string => chosen ?? (prefersDark.matches ? "dark" : "light");

function apply(): void {
  document.documentElement.dataset.theme = theme();
  changed();
}

function switchTheme(): void {
  chosen = theme() === "dark" ? "light" : "dark";
  apply();
  try {
    localStorage.setItem("parscope-theme", chosen);
  } catch {
    // Some browsers store nothing for a file, and then the choice lasts until it is closed.
  }
}

export const ThemeButton = () => (
  <button type="button" onClick={switchTheme} aria-label={`Switch to ${theme() === "dark" ? "light" : "dark"} colours`}>
    ◐
  </button>
);

try {
  chosen = localStorage.getItem("parscope-theme");
} catch {
  chosen = null;
}
prefersDark.addEventListener("change", apply);
apply();
