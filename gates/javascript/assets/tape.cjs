// Listens to tape from inside, as its TAP names no file.
const { join } = require("node:path");
const { fileURLToPath } = require("node:url");
const { inspect } = require("node:util");
const { broken, emit, explain, installed, named } = require("./events.cjs");

const home = installed("tape");
const { prototype } = require(join(home, "lib/results"));

/** The outermost place in the project that the stack has: the file that declares a test, and not its helper. */
function caller() {
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 100;
  const { stack } = new Error();
  Error.stackTraceLimit = stackTraceLimit;
  let place = {};
  for (const frame of stack.split("\n").slice(1)) {
    if (frame.includes("node:internal/")) break; // what loaded the file
    const [, file, line] = frame.match(/(?:\(|at )((?:file:\/\/)?\/.*):(\d+):\d+\)?$/) ?? [];
    if (!file || file.includes("/node_modules/") || file === __filename) continue;
    place = { file: file.startsWith("file:") ? fileURLToPath(file) : file, line: Number(line) };
  }
  return place;
}

function failure({ name, operator, expected, actual, error, at }) {
  const values = ["fail", "error"].includes(operator) ? "" : `\nexpected: ${inspect(expected)}\nactual: ${inspect(actual)}`;
  return { text: `${name}${values}`.slice(0, 4000), stack: `${explain(error).stack}\nat ${at}` };
}

function watch(test, path, { file, line }) {
  const tell = (kind, fields) => emit(kind, file, { name: named(path), line, ...fields });
  let failed = false;
  const fail = (how) => {
    failed = true;
    tell("test", { status: "failed", ...how });
  };
  tell("test", { status: "unreported" });
  test.once("prerun", () => tell("start"));
  test.on("test", (child) => watch(child, [...path, child.name], { file }));
  test.on("result", (result) => {
    if (result.ok === false && !result.todo && !result.skip) fail(failure(result));
  });
  test.once("end", () => failed || tell("test", { status: test._skip || test._todo ? "skipped" : "passed" }));
  // A test that throws would end the process, and with it the other tests.
  const { run } = test;
  test.run = function () {
    try {
      return run.call(this);
    } catch (error) {
      fail(explain(error));
      if (!this.calledEnd) this.end();
    }
  };
}

let results, done, thrown;
const { push } = prototype;
prototype.push = function (test) {
  if (!results) (results = this).on("done", () => (done = true));
  if (this === results) watch(test, [test.name], caller()); // any other belongs to a test of a harness
  return push.call(this, test);
};
process.on("uncaughtExceptionMonitor", (error) => (thrown = error));
process.on("exit", (code) => {
  if (done && code && thrown) broken("", explain(thrown));
  if (done || (!results && !code)) emit("end");
});
