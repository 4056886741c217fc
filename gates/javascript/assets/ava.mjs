// Starts AVA, and listens to its run. Its own TAP names no file, and shows a failed hook as a test.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const { broken, emit, explain, installed } = createRequire(import.meta.url)("./events.cjs");

function failure(error) {
  const how = explain(error);
  const details = (error?.formattedDetails ?? error?.values ?? []).map(({ label, formatted }) => `${label}\n${formatted}`);
  const source = error?.source ? `${error.source.file}:${error.source.line}\n` : "";
  return { text: [how.text, ...details].join("\n").slice(0, 4000), stack: source + how.stack };
}

// A canary is declared as failing, since AVA skips a file's `after` hooks once a test has failed.
const canary = /^(test_[a-z2-7]{12}) \d+$/;

function hear({ type, testFile: file, title, err, knownFailing, skip, todo, nonZeroExitCode, signal }) {
  const planted = title?.match(canary)?.[1];
  const tell = (status, fields) => emit("test", file, { name: planted ?? title, status, ...fields });
  switch (type) {
    case "selected-test":
      return tell(skip || todo ? "skipped" : "unreported");
    case "test-passed":
      if (!knownFailing) return tell("passed");
      return planted ? tell("failed") : tell("skipped", { text: "expected to fail" });
    case "test-failed":
      return planted && knownFailing ? tell("passed") : tell("failed", failure(err));
    case "hook-failed":
    case "internal-error":
    case "shared-worker-error":
    case "uncaught-exception":
    case "unhandled-rejection":
      return broken(file, failure(err));
    case "process-exit":
      return broken(file, { text: "process.exit() was called while the tests ran" });
    case "timeout":
      return broken(file, { text: "AVA stopped the tests, as none ended within its timeout" });
    case "worker-failed":
      if (!failed.has(file)) broken(file, err ? failure(err) : { text: `the test process ended early, with ${signal ?? `exit code ${nonZeroExitCode}`}` });
  }
}

const failed = new Set();
const home = installed("ava");
const load = (file) => import(pathToFileURL(join(home, file)));
const { prototype } = (await load("lib/run-status.js")).default;
const { emitStateChange, suggestExitCode } = prototype;
prototype.emitStateChange = function (event) {
  hear(event);
  if (["uncaught-exception", "process-exit", "missing-ava-import"].includes(event.type)) failed.add(event.testFile);
  return emitStateChange.call(this, event);
};
prototype.suggestExitCode = function (...args) {
  emit("end");
  return suggestExitCode.apply(this, args);
};
const { bin } = JSON.parse(readFileSync(join(home, "package.json"), "utf8"));
await load(bin.ava ?? bin);
