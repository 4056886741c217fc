const { broken, emit, explain, named } = require("./events.cjs");

// Before version 4 a test has no titlePath, and before version 6 no option undoes a --bail in mocha.opts.
const titles = (test) => (test.root ? [] : [...titles(test.parent), test.title]);

function neverBail(suite) {
  suite.bail(false);
  suite.suites.forEach(neverBail);
}

module.exports = function (runner) {
  neverBail(runner.suite);
  const tell = (kind, test, fields) => emit(kind, test.file, { name: named(titles(test)), ...fields });
  runner.on("start", () =>
    runner.suite.eachTest((test) => {
      const chosen = runner.grepTotal({ eachTest: (count) => count(test) }) > 0;
      tell("test", test, { status: chosen ? "unreported" : "skipped" });
    }),
  );
  runner.on("test", (test) => tell("start", test));
  runner.on("pass", (test) => tell("test", test, { status: "passed" }));
  runner.on("pending", (test) => tell("test", test, { status: "skipped" }));
  runner.on("fail", (test, error) => {
    if (test.type === "test") tell("test", test, { status: "failed", ...explain(error) });
    else broken(test.file ?? "", explain(error));
  });
  runner.on("end", () => emit("end"));
};
