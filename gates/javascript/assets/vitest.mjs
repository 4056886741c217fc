import { createRequire } from "node:module";

const { broken, emit, explain, named } = createRequire(import.meta.url)("./events.cjs");

function failure(error) {
  const how = explain(error);
  const frames = (error?.stacks ?? []).map((frame) => `${frame.file}:${frame.line}\n`).join("");
  return { text: error?.diff ? `${how.text}\n${error.diff}` : how.text, stack: frames + how.stack };
}

function walk(file, task, path) {
  const state = task.result?.state;
  const error = state === "fail" ? task.result.errors?.[0] : undefined;
  if (task.tasks) {
    if (error) broken(file, failure(error));
    for (const child of task.tasks) walk(file, child, [...path, child.name]);
    return;
  }
  const skipped = state === "skip" || state === "todo" || task.mode === "skip" || task.mode === "todo";
  let result = { status: skipped ? "skipped" : { pass: "passed", fail: "failed" }[state] ?? "unreported" };
  if (error) result = { ...result, ...failure(error) };
  if (task.fails && state === "pass") result = { status: "skipped", text: "expected to fail" };
  emit("test", file, { name: named(path), line: task.location?.line, ...result });
}

export default class {
  // Up to version 3.
  onFinished(files = [], errors = []) {
    if (this.done) return;
    this.done = true;
    for (const file of files) {
      emit("file", file.filepath);
      walk(file.filepath, file, []);
    }
    for (const error of errors) broken(error.VITEST_TEST_PATH ?? "", failure(error));
    emit("end");
  }

  onTestRunEnd(modules, errors) {
    this.onFinished(modules.map((module) => module.task), errors);
  }
}
