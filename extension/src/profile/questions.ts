// Asks how to build the program, and how to run it.

import path from "node:path";
import * as vscode from "vscode";

import { plainText } from "../plainText";
import { CMAKE_FOLDER, type Place, waysToBuild, type Way } from "./project";
import { readRunLine, type Recipe } from "./recipe";

const TITLE = "What to profile";

type Choice = vscode.QuickPickItem & { recipe?: Recipe };

/** `earlier` is the answer so far, which fills the boxes. Gives undefined if the user backs out. */
export async function askForRecipe(place: Place, earlier: Recipe | undefined): Promise<Recipe | undefined> {
  const choices: Choice[] = [
    ...waysToBuild(place).map((way) => ({ ...labelled(way, place.root), recipe: way.recipe })),
    { label: "$(terminal) Another command…", description: "any build that calls GCC or Clang" },
  ];
  const choice = await vscode.window.showQuickPick(choices, {
    title: `${TITLE} (1/2)`,
    placeHolder: "How is the program built? The build runs in a copy, so your files stay as they are",
    ignoreFocusOut: true,
  });
  const recipe = choice && (choice.recipe ?? (await askForBuild(place.root, earlier)));
  if (!recipe) return undefined;
  const isCMake = recipe.build?.includes(CMAKE_FOLDER);
  const isSameBuild = earlier?.build === recipe.build && String(earlier?.sources) === String(recipe.sources);
  const value = (isSameBuild ? earlier?.run : undefined) ?? recipe.run ?? "";
  const run = await vscode.window.showInputBox({
    title: `${TITLE} (2/2)`,
    prompt: plainText(
      `The program and its arguments, as you would type them in ${shown(recipe.folder, place.root)}. ` +
        (isCMake ? `CMake builds into ${CMAKE_FOLDER}. ` : "") +
        "If empty, the only program that is built runs.",
    ),
    placeHolder: `./${isCMake ? `${CMAKE_FOLDER}/` : ""}program input.dat`,
    value,
    valueSelection: [value.length, value.length],
    ignoreFocusOut: true,
    validateInput: mistakeIn,
  });
  return run === undefined ? undefined : { ...recipe, run: run.trim() };
}

async function askForBuild(root: string, earlier: Recipe | undefined): Promise<Recipe | undefined> {
  const folder = earlier?.build ? earlier.folder : root;
  const build = await vscode.window.showInputBox({
    title: `${TITLE} (1/2)`,
    prompt: plainText(`The shell command that builds the program, from ${shown(folder, root)}.`),
    placeHolder: "make -C src release",
    value: earlier?.build ?? "",
    ignoreFocusOut: true,
    validateInput: (text) => (text.trim() ? undefined : "Give a command."),
  });
  return build ? { folder, build } : undefined;
}

function labelled({ kind, recipe }: Way, root: string): vscode.QuickPickItem {
  const label = {
    file: "$(file-code) This file",
    folder: "$(folder) The folder's sources",
    database: "$(json) compile_commands.json",
    make: "$(tools) make",
    cmake: "$(tools) CMake",
  }[kind];
  const where = plainText(shown(recipe.sources?.[0] ?? recipe.folder, root));
  return { label, description: kind === "cmake" ? `${where}, as a Release build` : where };
}

function shown(name: string, root: string): string {
  return path.relative(path.dirname(root), name);
}

function mistakeIn(commandLine: string): string | undefined {
  try {
    readRunLine(commandLine);
    return undefined;
  } catch (error) {
    return `${(error as Error).message.replace(/^./, (first) => first.toUpperCase())}.`;
  }
}
