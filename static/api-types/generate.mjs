// Generates the browser's API types from an OpenAPI document: `npm run api-types -- SCHEMA_FILE [--check]`.
// This workspace has its own TypeScript 5, because openapi-typescript needs that version's compiler API.
import { readFileSync, writeFileSync } from "node:fs";
import { parseArgs } from "node:util";
import generateAst, { astToString, COMMENT_HEADER } from "openapi-typescript";
import { format, resolveConfig } from "prettier";

const OUTPUT_PATH = "static/src/api/schema.d.ts";

async function generateTypes(schemaPath) {
  // A request field that has a default is optional.
  const ast = await generateAst(readFileSync(schemaPath, "utf8"), { defaultNonNullable: false });
  const formatOptions = await resolveConfig(OUTPUT_PATH);
  return format(COMMENT_HEADER + astToString(ast), { ...formatOptions, filepath: OUTPUT_PATH });
}

const { positionals, values } = parseArgs({ allowPositionals: true, options: { check: { type: "boolean" } } });
if (positionals.length !== 1) {
  console.error("Usage: npm run api-types -- SCHEMA_FILE [--check]");
  process.exit(2);
}
const types = await generateTypes(positionals[0]);
if (!values.check) {
  writeFileSync(OUTPUT_PATH, types);
} else if (types !== readFileSync(OUTPUT_PATH, "utf8")) {
  console.error(`${OUTPUT_PATH} does not match the API schema. Run \`make api-types\` and commit the result.`);
  process.exit(1);
}
