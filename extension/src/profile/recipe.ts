// What to profile, and the command line that says so.

import path from "node:path";
import { split } from "shlex";

import { withHome } from "../surroundings";

/** What it leaves open, the profiler takes from wattlens.toml. */
export interface Recipe {
  /** Where the build and the program start. */
  folder: string;
  /** Full paths of files, of folders, or of one compile_commands.json. */
  sources?: string[];
  /** A shell command. */
  build?: string;
  /** The program and its arguments. */
  run?: string;
}

/** The section `wattlens` of the editor's settings. VS Code does not enforce their types. */
export interface Settings {
  values: Partial<Record<string, unknown>>;
  /** Where their relative paths start. */
  root: string;
}

export function recipeInSettings(settings: Settings): Omit<Recipe, "folder"> {
  const { sources, build, run } = table(settings.values.profile);
  const paths = strings(sources).map((source) => absolute(source, settings.root));
  return {
    ...(paths.length > 0 && { sources: paths }),
    ...(isText(build) && { build }),
    ...(isText(run) && { run }),
  };
}

/** Values are joined to their options, so that one with a leading dash stays a value. */
export function sourceOptions({ values, root }: Settings): string[] {
  const { device } = values;
  return [
    ...(isText(device) ? [`--device=${/\.toml$/i.test(device) ? absolute(device, root) : device}`] : []),
    ...Object.entries(table(values.sizes)).flatMap(([name, size]) =>
      typeof size === "number" && Number.isInteger(size) && size >= 0 ? [`--set=${name}=${size}`] : [],
    ),
    ...strings(values.includePaths).map((folder) => `-I${absolute(folder, root)}`),
    ...strings(values.defines).map((define) => `-D${define}`),
  ];
}

/** The setting `wattlens.SECTION.options`. They go after the editor's own, so that they win. */
export function ownOptions({ values }: Settings, section: "dataset" | "train" | "tune"): string[] {
  return strings(table(values[section]).options);
}

/** Reads it as the profiler reads `run` in wattlens.toml. Throws where a shell would be needed. */
export function readRunLine(line: string): { words: string[]; input: string | undefined } {
  const bare = line.replace(/\\.|'[^']*'|"(?:\\.|[^"\\])*"/gs, (quoted) => "_".repeat(quoted.length));
  if (/['"\\]/.test(bare))
    throw new Error("the program's command line has an open quote or a last backslash");
  const cut = bare.includes("<") ? bare.indexOf("<") : line.length;
  const inputs = split(line.slice(cut + 1));
  if (/[|&;>`$]|<.*</s.test(bare) || inputs.length !== Number(bare.includes("<"))) {
    throw new Error(
      "no shell runs the program: give it, its arguments and at most a last '< FILE', and put more in a script",
    );
  }
  return { words: split(line.slice(0, cut)), input: inputs[0] };
}

/** `capture` is a loop's FILE:LINE:COLUMN. */
export function profileArguments(recipe: Recipe, settings: Settings, capture?: string): string[] {
  const { threshold, timeLimit } = table(settings.values.profile);
  const { words, input } = readRunLine(recipe.run ?? "");
  return [
    "profile",
    ...(recipe.sources ?? []),
    "--progress=json",
    ...sourceOptions(settings),
    ...(recipe.build ? [`--build=${recipe.build}`] : []),
    ...(typeof threshold === "number" ? [`--threshold=${threshold}`] : []),
    ...(typeof timeLimit === "number" ? [`--time-limit=${timeLimit}`] : []),
    ...(input ? [`--input=${path.resolve(recipe.folder, input)}`] : []),
    ...(capture ? [`--capture=${capture}`] : []),
    ...(words.length > 0 ? ["--", ...words] : []),
  ];
}

/** A few words for a notification. */
export function nameOf({ folder, sources, run }: Recipe): string {
  const [only, ...others] = sources ?? [];
  if (only && others.length === 0 && !only.endsWith(".json")) return path.basename(only);
  return path.basename(run?.split(/\s+/).find((word) => /^[^=]+$/.test(word)) ?? folder);
}

export function absolute(name: string, root: string): string {
  return path.resolve(root, withHome(name.replaceAll("${workspaceFolder}", () => root)));
}

export function table(value: unknown): Partial<Record<string, unknown>> {
  return typeof value === "object" && value !== null ? value : {};
}

function strings(value: unknown): string[] {
  return Array.isArray(value) ? value.filter(isText) : [];
}

export function isText(value: unknown): value is string {
  return typeof value === "string" && value.trim() !== "";
}
