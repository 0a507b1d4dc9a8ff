// Decides what to profile: the settings, wattlens.toml, an earlier answer, the file by itself, or a question.

import path from "node:path";
import * as vscode from "vscode";

import { covers, type Place, profileTable, standalone } from "./project";
import { askForRecipe } from "./questions";
import { type Recipe, recipeInSettings, type Settings } from "./recipe";

const ANSWERS = "profile.answers";
const ANSWERS_FORMAT = 1;
const ANSWERS_KEPT = 50;

interface Answers {
  format: number;
  /** The latest first. */
  recipes: Recipe[];
}

export class Chooser {
  constructor(private readonly memory: vscode.Memento) {}

  /** Gives undefined if the user backs out. */
  async recipe(place: Place, settings: Settings): Promise<Recipe | undefined> {
    return written(place, settings) ?? this.remembered(place) ?? standalone(place) ?? this.ask(place);
  }

  /** Asks again. Where a file or the settings decide, an answer would have no effect, so it opens those. */
  async change(place: Place, settings: Settings): Promise<Recipe | undefined> {
    const table = profileTable(place);
    if (Object.keys(recipeInSettings(settings)).length > 0) {
      await vscode.commands.executeCommand("workbench.action.openWorkspaceSettings", {
        query: "wattlens.profile",
      });
      void vscode.window.showInformationMessage("The settings wattlens.profile.* say what to profile.");
    } else if (table) {
      await vscode.window.showTextDocument(vscode.Uri.file(table));
      void vscode.window.showInformationMessage("The table [profile] of wattlens.toml says what to profile.");
    } else {
      return this.ask(place);
    }
    return undefined;
  }

  private async ask(place: Place): Promise<Recipe | undefined> {
    const recipe = await askForRecipe(place, this.remembered(place));
    if (recipe) {
      const recipes = [recipe, ...this.recipes()].slice(0, ANSWERS_KEPT);
      await this.memory.update(ANSWERS, { format: ANSWERS_FORMAT, recipes } satisfies Answers);
    }
    return recipe;
  }

  private remembered(place: Place): Recipe | undefined {
    return this.recipes().find((recipe) => covers(recipe, place));
  }

  private recipes(): Recipe[] {
    const answers = this.memory.get<Answers>(ANSWERS);
    return answers?.format === ANSWERS_FORMAT ? answers.recipes : [];
  }
}

function written(place: Place, settings: Settings): Recipe | undefined {
  const table = profileTable(place);
  const own = recipeInSettings(settings);
  if (Object.keys(own).length > 0) {
    // With `run` alone, the table still says how to build, and the profiler finds it from its folder.
    return { ...own, folder: table && !own.sources && !own.build ? path.dirname(table) : settings.root };
  }
  return table ? { folder: path.dirname(table) } : undefined;
}
