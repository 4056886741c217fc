// Writes what happens in a test runner as one JSON event a line.
const { existsSync, openSync, readFileSync, writeSync } = require("node:fs");
const { createRequire } = require("node:module");
const { join } = require("node:path");
const { inspect } = require("node:util");

const { stringify } = JSON;
const out = openSync(readFileSync(join(__dirname, "destination"), "utf8"), "a");

exports.emit = (kind, file, fields) => writeSync(out, stringify({ kind, file, ...fields }) + "\n");

exports.named = (parts) => parts.join(" > ");

/** The message and the stack of whatever was thrown. */
exports.explain = (error) => {
  const stack = String(error?.stack ?? "");
  const message = typeof error?.message === "string" ? error.message : inspect(error);
  const text = /^(Assertion)?Error$/.test(error?.name ?? "Error") ? message : `${error.name}: ${message}`;
  return { text: text.slice(0, 4000), stack: stack.slice(-20000) };
};

/** Reports a failure outside any test. */
exports.broken = (file, how) => exports.emit("broken", file, how);

/** The folder of a package that the project can import. Without it the run ends. */
exports.installed = (name) => {
  const folders = createRequire(join(process.cwd(), "package.json")).resolve.paths(name);
  const found = folders.map((folder) => join(folder, name)).find(existsSync);
  if (found) return found;
  exports.emit("unavailable", "", { text: `${name} is not installed; add it to the project's development dependencies` });
  process.exit(1);
};
