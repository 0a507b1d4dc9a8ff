// Lets TOML extensions find the schema of wattlens.toml.

import path from "node:path";
import { pathToFileURL } from "node:url";

export interface Manifest {
  version: string;
  contributes: { tomlValidation: { url: string }[] };
}

/**
 * Even Better TOML and Tombi read `tomlValidation` from the manifest in memory once their servers are up, but
 * take only absolute URLs, and a manifest cannot know where it will be installed.
 */
export function locateSchemas(manifest: Manifest, extensionFolder: string): void {
  for (const rule of manifest.contributes.tomlValidation) {
    if (!URL.canParse(rule.url)) rule.url = pathToFileURL(path.join(extensionFolder, rule.url)).href;
  }
}
