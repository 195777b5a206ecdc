// Bundles static/src into static/dist. Output names contain a content hash, and manifest.json maps to them.
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";

const OUTPUT_DIRECTORY = "static/dist";
const PAGES_DIRECTORY = "static/src/pages";

/** Bundle the entry points, write a gzipped copy of each output, and return the output paths. */
async function bundleAssets() {
  const pagePaths = readdirSync(PAGES_DIRECTORY).map((name) => join(PAGES_DIRECTORY, name));
  const { metafile } = await build({
    entryPoints: [...pagePaths, "static/src/styles/app.css", "static/src/logo.svg"],
    outdir: OUTPUT_DIRECTORY,
    entryNames: "[name]-[hash]",
    loader: { ".svg": "copy" },
    bundle: true,
    splitting: true,
    minify: true,
    format: "esm",
    target: "es2022",
    metafile: true,
    logLevel: "warning",
  });
  const outputPaths = Object.keys(metafile.outputs);
  for (const path of outputPaths) writeFileSync(`${path}.gz`, gzipSync(readFileSync(path)));
  return outputPaths;
}

/** Return the sorted names that templates use as {% icon "name" %} or icon="name". */
function listIconNames() {
  const templateNames = readdirSync("templates", { recursive: true }).filter((name) => name.endsWith(".html"));
  const source = templateNames.map((name) => readFileSync(join("templates", name), "utf8")).join();
  const matches = [...source.matchAll(/\bicon[ =]"([\w-]+)"/g)];
  return [...new Set(matches.map((match) => match[1]))].sort();
}

/** Write an SVG sprite of the icons that templates use, and return its path. */
function writeIconSprite() {
  const symbols = listIconNames().map((name) => {
    const svg = readFileSync(`node_modules/@tabler/icons/icons/outline/${name}.svg`, "utf8");
    const content = svg.match(/<svg[^>]*>([\s\S]*)<\/svg>/)[1];
    return `<symbol id="${name}" viewBox="0 0 24 24">${content}</symbol>`;
  });
  const sprite = `<svg xmlns="http://www.w3.org/2000/svg">${symbols.join("")}</svg>`;
  const hash = createHash("sha256").update(sprite).digest("hex").slice(0, 8).toUpperCase();
  const path = join(OUTPUT_DIRECTORY, `icons-${hash}.svg`);
  writeFileSync(path, sprite);
  return path;
}

rmSync(OUTPUT_DIRECTORY, { recursive: true, force: true });
const manifest = {};
for (const path of [...(await bundleAssets()), writeIconSprite()]) {
  const hashedName = basename(path);
  manifest[hashedName.replace(/-\w{8}\./, ".")] = hashedName;
}
writeFileSync(join(OUTPUT_DIRECTORY, "manifest.json"), JSON.stringify(manifest));
